#include "analysis/timeline/bookmarks.hpp"

#include "analysis/timeline/typical_case.hpp"

namespace gpuwhy::timeline {
namespace {

constexpr const char* typical_step_label = "a typical step";

const char* label_of(Subject subject) {
  constexpr const char* landmarks[] = {typical_step_label,
                                       "a slow step",
                                       "the start-up",
                                       "the fullest reading",
                                       "the first slowed reading",
                                       "the first refused call",
                                       "the first refused call"};
  if (const auto* landmark = std::get_if<Landmark>(&subject)) return landmarks[int(*landmark)];
  const auto* kind = std::get_if<CostKind>(&subject);
  if (kind == nullptr) return "a typical gap";
  return *kind <= CostKind::small_grid       ? "a typical kernel"
         : *kind <= CostKind::point_to_point ? "a typical collective"
                                             : "a typical copy";
}

const BookmarkCandidate* heaviest_candidate(const std::vector<BookmarkCandidate>& candidates,
                                            Subject subject, std::optional<std::size_t> gpu) {
  const BookmarkCandidate* heaviest = nullptr;
  for (const BookmarkCandidate& candidate : candidates) {
    if (candidate.subject != subject || candidate.gpu != gpu.value_or(candidate.gpu)) continue;
    if (heaviest == nullptr || candidate.weight > heaviest->weight) heaviest = &candidate;
  }
  return heaviest;
}

/// A cause may arise on several lines. A gap of another line than the finding's gives way to one
/// of that line, if the detail has any.
Interval gap_at_place(const BookmarkCandidate& candidate, IdleCause cause, const Place& place,
                      const Detail& detail, GpuId gpu) {
  TypicalCase at_place;
  for (const GapPart& gap : detail.gaps) {
    if (gap.gpu != gpu || gap.cause != cause || !gap.is_steady) continue;
    const bool matches = detail.places[gap.place].where == place.where;
    if (gap.start == candidate.time.start && (matches || gap.place == 0)) return candidate.time;
    if (matches) at_place.add({gap.start, gap.end}, gap.length, candidate.time.start);
  }
  return at_place.pick().value_or(candidate.time);
}

Bookmark bookmark_of(const BookmarkCandidate& candidate, const Place& place, const Run& run) {
  Bookmark bookmark{label_of(candidate.subject), candidate.gpu, candidate.time};
  const auto* cause = std::get_if<IdleCause>(&candidate.subject);
  if (cause == nullptr || place.where.empty()) return bookmark;
  for (const File& file : run.files) {
    for (const Overview& gpu : file.gpus) {
      if (gpu.position != candidate.gpu) continue;
      bookmark.time = gap_at_place(candidate, *cause, place, file.detail, gpu.id);
    }
  }
  return bookmark;
}

/// Of a finding's subjects, the one that costs the most time is shown.
std::optional<Bookmark> case_of(const Diagnosis& found,
                                const std::vector<BookmarkCandidate>& candidates, const Run& run) {
  const BookmarkCandidate* best = nullptr;
  for (const Subject subject : found.subjects) {
    const BookmarkCandidate* own = heaviest_candidate(candidates, subject, found.gpu);
    if (own != nullptr && (best == nullptr || own->weight > best->weight)) best = own;
  }
  return best != nullptr ? std::optional{bookmark_of(*best, found.finding.place, run)}
                         : std::nullopt;
}

}  // namespace

void add_bookmarks(const std::vector<BookmarkCandidate>& candidates, const Summary& summary,
                   const std::vector<Diagnosis>& findings, Run& run) {
  std::optional<std::size_t> lead;
  if (const GpuSummary* gpu = summary.lead()) lead = gpu - summary.gpus.data();
  for (const BookmarkCandidate& candidate : candidates) {
    if (candidate.gpu != lead) continue;
    if (candidate.subject == Subject{Landmark::typical_step}) {
      run.typical_step = {typical_step_label, candidate.gpu, candidate.time};
    } else if (candidate.subject == Subject{Landmark::slow_step}) {
      run.slow_steps.push_back({"a slow step", candidate.gpu, candidate.time});
    }
  }
  for (const Diagnosis& found : findings) {
    const std::optional<Bookmark> own = case_of(found, candidates, run);
    run.cases.push_back(own ? own : run.typical_step);
  }
}

}  // namespace gpuwhy::timeline

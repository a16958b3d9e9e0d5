#include "analysis/analysis.hpp"

#include <fmt/format.h>

#include <functional>

#include "analysis/file_notes.hpp"
#include "analysis/findings/findings.hpp"
#include "analysis/headline.hpp"
#include "analysis/straggler.hpp"
#include "analysis/summarise.hpp"
#include "analysis/timeline/collector.hpp"
#include "analysis/windows/notes.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

TraceQuality quality_of(const Summary& run) {
  TraceQuality quality{.lost_records = run.lost_records};
  Nanos observed = 0;
  Nanos unobserved = 0;
  for (const GpuSummary& gpu : run.gpus) {
    observed += gpu.observed;
    unobserved += gpu.unobserved;
    quality.untraced_tail = std::max(quality.untraced_tail, gpu.untraced_tail);
  }
  quality.coverage = observed > 0 ? 1 - static_cast<double>(unobserved) / observed : 0;
  quality.estimated = run.steady.time.untraced > 0 || run.extrapolation;
  quality.extrapolation = run.extrapolation;
  return quality;
}

/// What a reader could otherwise take the wrong way.
void add_caveats(Report& report) {
  const auto note = [&](const char* id, const std::string& text) {
    report.notes.push_back({id, text});
  };
  const Headline& stats = report.stats;
  if (stats.gpu_utilization > 0.5 && stats.activity.sm_active &&
      *stats.activity.sm_active < 0.1 * *stats.gpu_utilization) {
    note("few-sms-active",
         fmt::format("The GPU was busy {} of the time, but only {} of its SMs were active.",
                     format_percent(stats.gpu_utilization),
                     format_percent(stats.activity.sm_active)));
  }
  for (const GpuReport& gpu : report.gpus) {
    if (gpu.counters.shared != true) continue;
    note("shared-gpu", fmt::format("Another process shared GPU {}. Device counters and energy "
                                   "include its work, and it may have slowed the job.",
                                   gpu.gpu.index.value_or(0)));
  }
  if (report.trace.extrapolation) {
    for (const Note& each : extrapolation_notes(report.trace)) report.notes.push_back(each);
  }
  if (report.trace.lost_records > 0) {
    note("lost-records",
         fmt::format("The trace lacks {}. Their time {}.",
                     format_count(report.trace.lost_records, "record"),
                     report.trace.coverage < 1.0 ? "counts as untraced"
                                                 : "is unknown, and may count as idle"));
  }
  if (report.trace.untraced_tail > 0) {
    note("untraced-tail", fmt::format("The last {} of the job are untraced.",
                                      format_seconds(to_seconds(report.trace.untraced_tail))));
  }
  if (!report.complete) note("incomplete", "The file is cut or damaged; this is what it holds.");
}

/// One recording's ranks may be missing from another's: a GPU that any of them used is not unused.
void forget_used_gpus(Summary& run) {
  std::vector<std::string> listed;
  listed.reserve(run.gpus.size());
  for (const GpuSummary& gpu : run.gpus) listed.push_back(gpu.report.gpu.uuid);
  std::erase_if(run.unused_gpus, [&](const UnusedGpu& unused) {
    if (std::find(listed.begin(), listed.end(), unused.gpu.uuid) != listed.end()) return true;
    listed.push_back(unused.gpu.uuid);
    return false;
  });
  // One rank's file says nothing of the GPUs of the other ranks.
  if (run.files.size() == 1 && run.run.rank) run.unused_gpus.clear();
}

void settle_ranks(Summary& run) {
  // Helper processes beside numbered ranks are not part of the collective.
  const auto is_numbered = [](const RankSummary& rank) { return rank.has_rank; };
  if (std::any_of(run.ranks.begin(), run.ranks.end(), is_numbered)) {
    std::erase_if(run.ranks, std::not_fn(is_numbered));
  }
  if (run.ranks.size() < 2) run.ranks.clear();
  std::stable_sort(run.ranks.begin(), run.ranks.end(),
                   [](const auto& a, const auto& b) { return a.report.rank < b.report.rank; });
  run.straggler = single_out_straggler(run.ranks);
  if (!run.straggler) return;
  for (const std::size_t slow : run.straggler->slow) run.ranks[slow].report.straggler = true;
}

void add_notes_on_files(const Summary& run, std::vector<Note>& notes) {
  if (run.gpus.empty()) return;
  // The importer's note cannot say which file it is about.
  std::erase_if(notes, [](const Note& note) { return note.id == "no-gpu-events"; });
  for (const Note& note : notes_on_files(run.files)) notes.push_back(note);
}

/// Where much of the trace lies outside the steady state, the headline says nothing of it.
void add_notes_on_steady_state(const Summary& run, std::vector<Note>& notes) {
  const GpuSummary* lead = run.lead();
  if (lead == nullptr || !lead->steps) return;
  const auto is_much = [lead](Nanos part) {
    return to_seconds(part) > 2 * lead->steps->mean_s && 4 * part > lead->steady.time.total;
  };
  // A recording's report gives its start-up anyway.
  if (!lead->startup && is_much(lead->before_steady)) {
    notes.push_back(
        {"long-warm-up",
         fmt::format(
             "Utilization, steps and findings leave out the first {} as warm-up. If what slowed it "
             "comes back, profile more steps.",
             format_seconds(to_seconds(lead->before_steady)))});
  }
  if (is_much(lead->after_steady)) {
    notes.push_back(
        {"long-tail",
         fmt::format("Utilization, steps and findings leave out {} at the end, in which the step "
                     "did not come back.",
                     format_seconds(to_seconds(lead->after_steady)))});
  }
}

}  // namespace

Analysis::Analysis(StepOptions options)
    : options_{std::move(options)}, summary_{std::make_unique<Summary>()} {}

Analysis::~Analysis() = default;

void Analysis::keep_timeline(const timeline::Limits& limits) {
  timeline_ = std::make_unique<timeline::Collector>(limits);
}

void Analysis::add(const EventSource& source) {
  StepOptions options = source.catalog().run.steps;
  if (!options_.range_name.empty()) options.range_name = options_.range_name;
  if (options_.items_per_step) options.items_per_step = options_.items_per_step;
  if (!options_.item_name.empty()) options.item_name = options_.item_name;
  summarise(source, options, *summary_, timeline_.get());
}

Report Analysis::report() {
  Summary& run = *summary_;
  forget_used_gpus(run);
  settle_ranks(run);

  Report report{.complete = run.complete,
                .command = run.run.command,
                .stats = headline_of(run),
                .trace = quality_of(run),
                .steady = run.steady.time,
                .settings = run.settings.uses,
                .findings = find_all(run),
                .notes = run.notes};
  if (run.end) {
    report.exit_code = run.end->exit_code;
    report.signal = run.end->signal;
    report.wall_s = to_seconds(run.end->wall);
    report.cpu_s = run.end->cpu_s;
    report.peak_rss_bytes = run.end->peak_rss_bytes;
  }
  if (const GpuSummary* lead = run.lead()) {
    report.steps = lead->steps;
    if (lead->startup) report.startup_s = to_seconds(*lead->startup);
  }
  for (const GpuSummary& gpu : run.gpus) report.gpus.push_back(gpu.report);
  for (const RankSummary& rank : run.ranks) report.ranks.push_back(rank.report);
  run.totals.fill(report);
  report.bound = bound_of(run, report.stats.activity);
  add_notes_on_files(run, report.notes);
  add_notes_on_steady_state(run, report.notes);
  add_caveats(report);
  if (timeline_) report.timeline = timeline_->finish(run, report);
  return report;
}

}  // namespace gpuwhy

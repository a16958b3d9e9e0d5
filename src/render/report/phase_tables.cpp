#include "render/report/phase_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// Rows of each table. More would push the first finding off the screen.
constexpr std::size_t most_phase_rows = 6;
/// Columns that a place has in a row of 80, beside a label and the figures.
constexpr std::size_t place_columns = 26;

/// A table cuts names at their end, which is the part of a path that matters.
std::string with_place(const std::string& label, std::string_view where) {
  if (where.empty()) return label;
  std::string place = printable(where);
  for (std::size_t slash = 0; display_width(place) > place_columns &&
                              (slash = where.find('/', 1)) != std::string_view::npos;) {
    where.remove_prefix(slash);
    place = "…" + printable(where);
  }
  return label + " · " + place;
}

bool is_plain_run(const std::vector<Phase>& phases) {
  std::size_t main_phases = 0;
  for (const Phase& phase : phases) {
    if (phase.kind == "stall" || phase.kind == "suspended") return false;
    if (phase.kind != "startup" && phase.kind != "shutdown") ++main_phases;
  }
  return main_phases <= 1;
}

std::vector<std::string> phase_row(const std::string& name, const PhaseGroup& group) {
  return {name, format_seconds(group.time_s), format_percent(group.share),
          format_percent(group.gpu_utilization()), group.steps ? format_whole(*group.steps) : ""};
}

}  // namespace

void PhaseGroup::add(const PhaseGroup& other) {
  count += other.count;
  time_s += other.time_s;
  share += other.share;
  if (other.steps) steps = steps.value_or(0) + *other.steps;
  measured_s += other.measured_s;
  busy_s += other.busy_s;
}

std::optional<double> PhaseGroup::gpu_utilization() const {
  return measured_s > 0 ? std::optional{busy_s / measured_s} : std::nullopt;
}

std::string PhaseGroup::label() const {
  if (kind == "stall") return count == 1 ? "one stall" : format_count(count, "stall");
  return phase_label(kind) + (count == 1 ? "" : " ×" + format_whole(count));
}

std::string phase_label(std::string_view kind) {
  return kind == "startup" ? "start-up" : kind == "work" ? "GPU work" : std::string{kind};
}

std::vector<PhaseGroup> phase_groups(const std::vector<Phase>& phases) {
  std::vector<PhaseGroup> groups;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> positions;
  for (const Phase& phase : phases) {
    const auto [found, is_new] = positions.try_emplace({phase.kind, phase.where}, groups.size());
    if (is_new) groups.push_back({phase.kind, phase.where});
    const double time_s = phase.end_s - phase.start_s;
    groups[found->second].add({.count = 1,
                               .time_s = time_s,
                               .share = phase.share,
                               .steps = phase.steps,
                               .measured_s = phase.gpu_utilization ? time_s : 0,
                               .busy_s = phase.gpu_utilization.value_or(0) * time_s});
  }
  return groups;
}

TableRows phase_rows(const Report& report) {
  TableRows rows{{"Phases", "time", "share", "GPU busy", "steps"}};
  if (is_plain_run(report.phases)) return rows;
  const std::vector<PhaseGroup> groups = phase_groups(report.phases);
  std::vector<std::size_t> shown(groups.size());
  std::iota(shown.begin(), shown.end(), 0);
  PhaseGroup rest;
  if (groups.size() > most_phase_rows) {
    std::stable_sort(shown.begin(), shown.end(), [&](std::size_t a, std::size_t b) {
      return groups[a].time_s > groups[b].time_s;
    });
    for (; shown.size() >= most_phase_rows; shown.pop_back()) rest.add(groups[shown.back()]);
    std::sort(shown.begin(), shown.end());
  }
  for (const std::size_t i : shown) {
    rows.push_back(phase_row(with_place(groups[i].label(), groups[i].where), groups[i]));
  }
  if (rest.count > 0) rows.push_back(phase_row(format_count(rest.count, "other phase"), rest));
  return rows;
}

std::string counted_steps(const Steps& steps) {
  if (steps.kind == "micro-batch")
    return format_whole(steps.count) + (steps.count == 1 ? " micro-batch" : " micro-batches");
  if (!steps.micro_batches) return format_count(steps.count, "step");
  return fmt::format("{} of {} micro-batches", format_count(steps.count, "optimizer step"),
                     *steps.micro_batches);
}

std::string step_count_text(const StepKind& kind, const TraceQuality& trace) {
  return (trace.extrapolation ? "~" : "") + format_whole(std::llround(kind.count));
}

TableRows step_kind_rows(const Report& report) {
  TableRows rows{{"Kinds of step", "steps", "median", "p95", "share", "GPU busy"}};
  const std::vector<StepKind>& kinds = report.step_kinds;
  const std::size_t shown = kinds.size() > most_phase_rows ? most_phase_rows - 1 : kinds.size();
  double rest = 0;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    const StepKind& kind = kinds[i];
    if (i >= shown) {
      rest += kind.share;
      continue;
    }
    rows.push_back({with_place(kind.name, kind.where), step_count_text(kind, report.trace),
                    format_seconds(kind.median_s),
                    std::llround(kind.count) > 1 ? format_seconds(kind.p95_s) : "",
                    format_percent(kind.share), format_percent(kind.gpu_utilization)});
  }
  if (shown < kinds.size()) {
    rows.push_back(
        {format_count(kinds.size() - shown, "other kind"), "", "", "", format_percent(rest), ""});
  }
  return rows;
}

}  // namespace gpuwhy

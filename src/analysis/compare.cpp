#include "analysis/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "gpuwhy/error.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

// What differs between two runs of the same code, which no number of steps in one run can show.
constexpr double gpu_time_noise = 0.01;
constexpr double host_time_noise = 0.10;
/// Stands in for the spread of a time that was measured once.
constexpr double single_time_noise = 0.03;

struct MeasuredTime {
  double seconds = 0;
  double noise = single_time_noise;  ///< As a share of `seconds`.
};

bool ran_to_its_end(const Report& report) {
  return report.complete && report.exit_code.value_or(0) == 0;
}

double longest_span_s(const Report& report) {
  Nanos span = 0;
  for (const GpuReport& gpu : report.gpus) {
    if (gpu.trace) span = std::max(span, gpu.trace->span.total);
  }
  return to_seconds(span);
}

/// 0 seconds where the report has no such time.
MeasuredTime time_of(const Report& report, TimeBasis basis) {
  if (basis == TimeBasis::span || basis == TimeBasis::wall) {
    // The span of a job that was traced in windows ends with the last of them.
    const bool is_cut = basis == TimeBasis::span && report.trace.extrapolation;
    if (is_cut || !ran_to_its_end(report)) return {};
    return {basis == TimeBasis::span ? longest_span_s(report) : report.wall_s.value_or(0)};
  }
  if (!report.steps || (basis == TimeBasis::item && report.stats.throughput <= 0.0)) return {};
  const Steps& steps = *report.steps;
  return {basis == TimeBasis::item ? 1 / *report.stats.throughput : steps.mean_s,
          steps.margin_s ? *steps.margin_s / steps.mean_s : single_time_noise};
}

/// The slowdown by tracing that one run is corrected for, while the other may still hold it.
double one_sided_correction(const Report& before, const Report& after) {
  const auto slowdown = [](const Report& run) {
    return run.trace.extrapolation ? run.trace.extrapolation->slowdown : std::nullopt;
  };
  if (slowdown(before).has_value() == slowdown(after).has_value()) return 0;
  return slowdown(before).value_or(0) + slowdown(after).value_or(0);
}

std::optional<TimeChange> time_change(const Report& before, const Report& after) {
  const std::string& unit = before.stats.throughput_unit;
  const bool counts_items = unit != "steps/s" && unit == after.stats.throughput_unit;
  for (const TimeBasis basis :
       {counts_items ? TimeBasis::item : TimeBasis::step, TimeBasis::span, TimeBasis::wall}) {
    const MeasuredTime was = time_of(before, basis);
    const MeasuredTime is = time_of(after, basis);
    if (was.seconds <= 0 || is.seconds <= 0) continue;
    // Host time that only one run has is the change itself, not noise.
    const auto idle = [](const TimeSplit& time) { return 1 - time.share(time.busy()); };
    const double host_share =
        basis == TimeBasis::wall ? 1 : std::min(idle(before.steady), idle(after.steady));
    const double between_runs = gpu_time_noise + host_time_noise * host_share;
    const double spread = (1 + std::hypot(was.noise, is.noise, between_runs)) *
                          (1 + one_sided_correction(before, after));
    const double ratio = is.seconds / was.seconds;
    return TimeChange{basis,     was.seconds,        is.seconds,
                      ratio - 1, ratio / spread - 1, ratio * spread - 1};
  }
  return std::nullopt;
}

KernelUse use_of(const KernelTotal& kernel, const Report& report, bool per_step) {
  if (!per_step) return {kernel.estimated_ns() / second, kernel.estimated_count()};
  const auto steps =
      static_cast<double>(report.steps->timed_count * std::max(1U, kernel.steady_gpus));
  return {to_seconds(kernel.steady_ns) / steps, static_cast<double>(kernel.steady_count) / steps};
}

std::vector<KernelChange> kernel_changes(const Comparison& runs) {
  // Without a trace, kernels are unknown rather than absent.
  if (longest_span_s(runs.before) <= 0 || longest_span_s(runs.after) <= 0) return {};
  // A testlog holds names as valid UTF-8.
  std::map<std::string, KernelChange> by_name;
  for (const KernelTotal& kernel : runs.before.kernels) {
    by_name[valid_utf8(kernel.name)].before = use_of(kernel, runs.before, runs.kernels_per_step);
  }
  for (const KernelTotal& kernel : runs.after.kernels) {
    by_name[valid_utf8(kernel.name)].after = use_of(kernel, runs.after, runs.kernels_per_step);
  }
  std::vector<KernelChange> changes;
  for (const auto& [name, use] : by_name) {
    if (use.before.count + use.after.count > 0) changes.push_back({name, use.before, use.after});
  }
  const auto size = [](const KernelChange& k) {
    return std::abs(k.after.time_s - k.before.time_s);
  };
  std::stable_sort(changes.begin(), changes.end(),
                   [&](const auto& a, const auto& b) { return size(a) > size(b); });
  return changes;
}

std::vector<std::string> findings_only_in(const Report& report, const Report& other) {
  std::vector<std::string> ids;
  for (const Finding& finding : report.findings) {
    if (!has_finding(other, finding)) ids.push_back(finding.id);
  }
  return ids;
}

/// Whether most of the kernel time is launched twice as often in one run's step. Where a fix has
/// replaced most kernels, the few that both runs have say nothing.
bool steps_differ_in_size(const std::vector<KernelChange>& kernels) {
  double all = 0;
  double common = 0;
  double multiplied = 0;
  for (const auto& [name, before, after] : kernels) {
    const auto [fewer, more] = std::minmax(before.count, after.count);
    all += before.time_s;
    if (fewer == 0) continue;
    common += before.time_s;
    if (more >= 1.9 * fewer) multiplied += before.time_s;
  }
  return multiplied > 0.8 * common && common > 0.5 * all;
}

std::multiset<std::string> gpu_models(const Report& report) {
  std::multiset<std::string> models;
  for (const GpuReport& gpu : report.gpus) models.insert(gpu.gpu.model);
  return models;
}

/// Whether a report's note says that it is not of the steps or the work that a reader expects.
bool bears_on_comparison(const Note& note) {
  constexpr std::string_view ids[] = {
      "no-step-range", "long-warm-up", "long-tail",     "lost-records",  "no-kernels",
      "no-copies",     "event-limit",  "no-gpu-events", "missing-ranks", "repeated-rank"};
  return std::find(std::begin(ids), std::end(ids), note.id) != std::end(ids);
}

void add_comparison_notes(Comparison& runs) {
  const auto note = [&](const char* id, const std::string& text) {
    runs.notes.push_back({id, text});
  };
  if (runs.kernels_per_step && steps_differ_in_size(runs.kernels)) {
    note("different-steps",
         "One run's step launches the same kernels several times as often. If the two steps are "
         "not the same unit of work, mark it with --step-range.");
  }
  if (runs.time && !runs.kernels_per_step) {
    note("no-common-step",
         "Not both runs have steps, so whole runs are compared. They must do the same work.");
  }
  if (runs.kernels_per_step &&
      runs.before.stats.throughput_unit != runs.after.stats.throughput_unit) {
    note("different-items",
         fmt::format("The runs count {} and {}, so their steps are compared, not their items.",
                     runs.before.stats.throughput_unit, runs.after.stats.throughput_unit));
  }
  if (one_sided_correction(runs.before, runs.after) > 0.02) {
    note("different-tracing",
         "Only one run's times are corrected for the slowdown by tracing. For a fair comparison, "
         "give both runs --trace full.");
  }
  if (gpu_models(runs.before) != gpu_models(runs.after)) {
    note("different-gpus", "The runs used different GPUs.");
  }
  for (const Report* run : {&runs.before, &runs.after}) {
    const char* which = run == &runs.before ? "first" : "second";
    if (!ran_to_its_end(*run)) {
      note("unfinished", fmt::format("The {} run failed, or its file is cut.", which));
    }
    const auto is_shared = [](const GpuReport& gpu) { return gpu.counters.shared == true; };
    if (std::any_of(run->gpus.begin(), run->gpus.end(), is_shared)) {
      note("shared-gpu", fmt::format("Another process shared a GPU with the {} run.", which));
    }
    for (const Note& own : run->notes) {
      if (bears_on_comparison(own))
        note(own.id.c_str(), fmt::format("Of the {} run: {}", which, own.text));
    }
  }
}

}  // namespace

Comparison compare(Report before, Report after, std::optional<double> allowed_change) {
  Comparison runs{std::move(before), std::move(after)};
  runs.time = time_change(runs.before, runs.after);
  runs.kernels_per_step = runs.before.steps && runs.after.steps;
  runs.kernels = kernel_changes(runs);
  if (!runs.kernels.empty()) {
    runs.fixed_findings = findings_only_in(runs.before, runs.after);
    runs.new_findings = findings_only_in(runs.after, runs.before);
  }
  add_comparison_notes(runs);
  if (!allowed_change) return runs;
  if (!runs.time) {
    throw InputError{
        "cannot tell which run is slower: not both have steps, and one failed, is cut or has no "
        "GPU work."};
  }
  runs.gate = {*allowed_change, runs.time->is_slower() && runs.time->change > *allowed_change};
  return runs;
}

}  // namespace gpuwhy

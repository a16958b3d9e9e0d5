#include "analysis/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <set>

#include "analysis/code/code_changes.hpp"
#include "analysis/compare_time.hpp"
#include "gpuwhy/error.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

KernelUse use_of(const KernelTotal& kernel, const Report& report, bool per_step) {
  if (!per_step) return {kernel.estimated_ns() / second, kernel.estimated_count()};
  const double steps = report.steps->timed() * std::max(1U, kernel.steady_gpus);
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

/// Those of every run on one side, and of none on the other.
std::vector<std::string> findings_only_in(std::span<const Report> side,
                                          std::span<const Report> other) {
  std::vector<std::string> ids;
  for (const Finding& finding : side[0].findings) {
    const auto has_it = [&](const Report& run) { return has_finding(run, finding); };
    if (std::ranges::all_of(side, has_it) && std::ranges::none_of(other, has_it))
      ids.push_back(finding.id);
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
         "Not all runs have steps, so whole runs are compared. They must do the same work.");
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
  if (runs.time && runs.time->drift) {
    note("one-run", fmt::format("Two runs of the same code may differ by {} in a job like this. To "
                                "tell a change from that, give three runs a side with --before "
                                "and --after.",
                                format_percent(runs.time->drift)));
  }
}

/// The rank that a run is of, where it is of only one.
std::optional<int> only_rank(const Report& run) {
  return run.ranks.empty() && !run.gpus.empty() ? run.gpus[0].rank : std::nullopt;
}

/// `name` is "before" or "after".
void add_side_notes(std::span<const Report> side, std::string_view name, std::vector<Note>& notes) {
  const auto is_other_rank = [&](const Report& run) {
    return only_rank(run) != only_rank(side[0]);
  };
  if (std::ranges::any_of(side, is_other_rank)) {
    notes.push_back({"ranks-as-runs",
                     fmt::format("The runs {} are of different ranks. The ranks of one job are one "
                                 "run: name their folder, or the spread will be too small.",
                                 name)});
  }
  for (const Report& run : side) {
    const std::string which = side.size() > 1
                                  ? fmt::format("run {} {}", &run - side.data() + 1, name)
                              : name == "before" ? "the first run"
                                                 : "the second run";
    if (!ran_to_its_end(run)) {
      std::string text = which + " failed, or its file is cut.";
      text[0] = char(std::toupper(text[0]));
      notes.push_back({"unfinished", text});
    }
    if (run.slowdown) {
      notes.push_back({"became-slower",
                       fmt::format("The steps of {} became slower at {:.1f} s, so its mean step "
                                   "depends on how long it ran.",
                                   which, run.slowdown->at_s)});
    }
    const auto is_shared = [](const GpuReport& gpu) { return gpu.counters.shared == true; };
    if (std::ranges::any_of(run.gpus, is_shared))
      notes.push_back({"shared-gpu", fmt::format("Another process shared a GPU with {}.", which)});
    for (const Note& own : run.notes) {
      if (own.limits_comparison)
        notes.push_back({own.id, fmt::format("Of {}: {}", which, own.text)});
    }
  }
}

/// The shares of a run's lines are of its step, or else of its time after start-up.
std::vector<TimedReport> timed_reports(std::span<const Report> side, TimeBasis basis,
                                       const std::vector<double>& seconds) {
  std::vector<TimedReport> timed;
  for (const Report& run : side) {
    const auto gpus =
        std::ranges::count_if(run.gpus, [](auto& gpu) { return gpu.trace.has_value(); });
    timed.push_back({&run, basis == TimeBasis::span ? to_seconds(run.steady.traced()) / double(gpus)
                                                    : seconds[timed.size()]});
  }
  return timed;
}

CodeChanges accounting_code(std::span<const Report> before, std::span<const Report> after,
                            const TimeChange& time) {
  const auto has_steps = [](const Report& run) { return run.steps.has_value(); };
  const bool has_mixed_units =
      time.basis == TimeBasis::span &&
      (std::ranges::any_of(before, has_steps) || std::ranges::any_of(after, has_steps));
  if (time.basis == TimeBasis::wall || has_mixed_units || !(time.is_slower() || time.is_faster()))
    return {};
  return code_changes(timed_reports(before, time.basis, time.before_runs_s),
                      timed_reports(after, time.basis, time.after_runs_s), time.change);
}

Gate gate_on(const TimeChange& time, double allowed_change) {
  const bool failed = time.is_slower() && time.change > allowed_change;
  return {allowed_change, failed, failed ? !time.drift : time.worst() <= allowed_change};
}

}  // namespace

Comparison compare_runs(std::span<const Report> before, std::span<const Report> after,
                        std::optional<double> allowed_change) {
  const std::optional<TimeChange> time = time_change(before, after);
  if (allowed_change && !time) {
    throw InputError{
        "cannot tell which run is slower: not all have steps, and one failed, is cut or has no "
        "GPU work."};
  }
  Comparison runs{before[time ? middle_run(time->before_runs_s) : 0],
                  after[time ? middle_run(time->after_runs_s) : 0], time};
  const auto on_all_runs = [&](const auto& holds) {
    return std::ranges::all_of(before, holds) && std::ranges::all_of(after, holds);
  };
  runs.kernels_per_step = on_all_runs([](const Report& run) { return run.steps.has_value(); });
  runs.kernels = kernel_changes(runs);
  if (!runs.kernels.empty()) {
    runs.fixed_findings = findings_only_in(before, after);
    runs.new_findings = findings_only_in(after, before);
  }
  if (time) runs.code = accounting_code(before, after, *time);
  add_comparison_notes(runs);
  if (!on_all_runs([&](const Report& run) { return gpu_models(run) == gpu_models(before[0]); }))
    runs.notes.push_back({"different-gpus", "The runs used different GPUs."});
  add_side_notes(before, "before", runs.notes);
  add_side_notes(after, "after", runs.notes);
  if (allowed_change) runs.gate = gate_on(*time, *allowed_change);
  return runs;
}

Comparison compare(const Report& before, const Report& after,
                   std::optional<double> allowed_change) {
  return compare_runs({&before, 1}, {&after, 1}, allowed_change);
}

}  // namespace gpuwhy

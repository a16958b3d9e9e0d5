#include "analysis/over_time/slowdown.hpp"

#include <cmath>

#include "analysis/code/code_changes.hpp"
#include "analysis/compare.hpp"

namespace gpuwhy {
namespace {

/// What is worth telling: a kernel's share of the slowdown, and a counter's change.
constexpr double least_kernel_share = 0.1;
constexpr std::size_t most_slower_kernels = 3;
constexpr double least_counter_change = 0.05;

std::vector<FigureChange> slower_kernels(const PaceChange& change, const Report& before,
                                         const Report& after) {
  const double excess_s = change.after.mean_step_s - change.before.mean_step_s;
  // A part of a run may be cut into other steps than the whole.
  const auto has_same_steps = [](const Report& part, const StepStretch& stretch) {
    return part.steps && std::abs(std::log(part.steps->mean_s / stretch.mean_step_s)) < 0.5;
  };
  std::vector<FigureChange> kernels;
  if (!has_same_steps(before, change.before) || !has_same_steps(after, change.after)) return {};
  for (const KernelChange& each : compare(before, after, {}).kernels) {
    if (each.after.time_s - each.before.time_s > least_kernel_share * excess_s &&
        kernels.size() < most_slower_kernels)
      kernels.push_back({each.name, each.before.time_s, each.after.time_s});
  }
  return kernels;
}

std::vector<FigureChange> changed_counters(const Report& before, const Report& after) {
  std::vector<FigureChange> counters;
  const auto add = [&](const char* name, std::optional<double> was, std::optional<double> is) {
    const bool is_listed = std::ranges::count(counters, name, &FigureChange::name) > 0;
    if (!is_listed && was && is && std::abs(*is - *was) > least_counter_change * *was)
      counters.push_back({name, *was, *is});
  };
  for (const GpuReport& was : before.gpus) {
    for (const GpuReport& is : after.gpus) {
      if (is.gpu != was.gpu) continue;
      add("sm_clock_mhz", was.counters.sm_clock_mhz, is.counters.sm_clock_mhz);
      add("shared", was.counters.shared, is.counters.shared);
      add("peak_memory_bytes", was.counters.peak_memory_bytes, is.counters.peak_memory_bytes);
    }
  }
  add("peak_rss_bytes", before.peak_rss_bytes, after.peak_rss_bytes);
  return counters;
}

}  // namespace

Slowdown explain_slowdown(const PaceChange& change, const Report& before, const Report& after) {
  Slowdown slowdown = change.slowdown;
  slowdown.counters = changed_counters(before, after);
  if (change.after.mean_step_s <= change.before.mean_step_s) return slowdown;
  const TimedReport was{&before, change.before.mean_step_s};
  const TimedReport is{&after, change.after.mean_step_s};
  slowdown.code = code_changes({&was, 1}, {&is, 1});
  slowdown.kernels = slower_kernels(change, before, after);
  return slowdown;
}

}  // namespace gpuwhy

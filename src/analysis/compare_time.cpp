#include "analysis/compare_time.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/student_t.hpp"

namespace gpuwhy {
namespace {

/// The standard deviation between runs of the same code that is expected of GPU time and of host
/// time, as a share. The first is a floor. The second was measured on an H100, between processes of
/// a launch-bound training step.
constexpr double gpu_time_spread = 0.005;
constexpr double host_time_spread = 0.12;
/// The expected spread counts as this many more runs, since a few may agree by chance. It never
/// lowers the measured spread.
constexpr std::size_t expected_spread_degrees = 2;
/// A gate runs on every change, so an unchanged job may seem slower only once in 400 times.
constexpr double confidence_between_runs = 0.995;
/// The same confidence, for the drift between two runs.
constexpr double drift_in_deviations = 2.807;
/// Where drift is smaller than this, one run a side shows any change that is worth a finding.
constexpr double least_drift_to_tell = 0.05;

/// What the interval of one run a side allows for a quiet machine.
constexpr double gpu_time_noise = 0.01;
constexpr double host_time_noise = 0.10;
/// Stands in for the margin of a time that was measured once.
constexpr double single_time_noise = 0.03;

struct MeasuredTime {
  double seconds = 0;
  double noise = single_time_noise;  ///< Half its 95% interval, as a share of `seconds`.
};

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

/// One side's times. Runs differ by a factor, so their logarithms are averaged.
struct SideTimes {
  std::vector<double> seconds;
  double mean_s = 0;
  double squares = 0;  ///< Of the logarithms' distances from their mean.
  const Report* middle = nullptr;
  double noise = 0;  ///< Within the middle run.

  double idle_share() const { return 1 - middle->steady.share(middle->steady.busy()); }
};

std::optional<SideTimes> side_times(std::span<const Report> runs, TimeBasis basis) {
  SideTimes side;
  double logs = 0;
  for (const Report& run : runs) {
    const double seconds = side.seconds.emplace_back(time_of(run, basis).seconds);
    if (!(seconds > 0)) return std::nullopt;
    logs += std::log(seconds / side.seconds[0]);
  }
  side.mean_s = side.seconds[0] * std::exp(logs / double(runs.size()));
  for (const double seconds : side.seconds)
    side.squares += std::pow(std::log(seconds / side.mean_s), 2);
  side.middle = &runs[middle_run(side.seconds)];
  side.noise = time_of(*side.middle, basis).noise;
  return side;
}

TimeChange change_between(const SideTimes& was, const SideTimes& is, TimeBasis basis) {
  // Host time that only one side has is the change itself, not noise.
  const double host_share =
      basis == TimeBasis::wall ? 1 : std::min(was.idle_share(), is.idle_share());
  // A 95% margin is two standard errors.
  const double expected_variance = std::pow(gpu_time_spread + host_time_spread * host_share, 2) +
                                   (std::pow(was.noise / 2, 2) + std::pow(is.noise / 2, 2)) / 2;
  const double scale = 1 / double(was.seconds.size()) + 1 / double(is.seconds.size());
  const double correction = 1 + one_sided_correction(*was.middle, *is.middle);
  const double ratio = is.mean_s / was.mean_s;
  TimeChange time{basis, was.mean_s, is.mean_s, ratio - 1};
  time.before_runs_s = was.seconds;
  time.after_runs_s = is.seconds;
  const auto set_interval = [&](double factor) {
    time.low = ratio / (factor * correction) - 1;
    time.high = ratio * factor * correction - 1;
  };

  if (const std::size_t measured = was.seconds.size() + is.seconds.size() - 2; measured > 0) {
    const double squares = was.squares + is.squares;
    const std::size_t degrees = measured + expected_spread_degrees;
    const double variance =
        std::max(squares / double(measured),
                 (squares + expected_spread_degrees * expected_variance) / double(degrees));
    time.spread = std::sqrt(squares / double(measured));
    set_interval(
        std::exp(student_t(degrees, confidence_between_runs) * std::sqrt(variance * scale)));
    return time;
  }
  set_interval(1 + std::hypot(was.noise, is.noise, gpu_time_noise + host_time_noise * host_share));
  const double drift = std::expm1(drift_in_deviations * std::sqrt(expected_variance * scale));
  const bool is_told = time.is_slower() || time.is_faster();
  if (std::max(ratio, 1 / ratio) <= 1 + drift && (is_told || drift > least_drift_to_tell))
    time.drift = drift;
  return time;
}

}  // namespace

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

double one_sided_correction(const Report& before, const Report& after) {
  const auto slowdown = [](const Report& run) {
    return run.trace.extrapolation ? run.trace.extrapolation->slowdown : std::nullopt;
  };
  if (slowdown(before).has_value() == slowdown(after).has_value()) return 0;
  return slowdown(before).value_or(0) + slowdown(after).value_or(0);
}

std::optional<TimeChange> time_change(std::span<const Report> before,
                                      std::span<const Report> after) {
  const auto counts_alike = [&](const Report& run) {
    const std::string& unit = run.stats.throughput_unit;
    return unit != "steps/s" && unit == before[0].stats.throughput_unit;
  };
  const bool counts_items =
      std::ranges::all_of(before, counts_alike) && std::ranges::all_of(after, counts_alike);
  for (const TimeBasis basis :
       {counts_items ? TimeBasis::item : TimeBasis::step, TimeBasis::span, TimeBasis::wall}) {
    const std::optional<SideTimes> was = side_times(before, basis);
    const std::optional<SideTimes> is = side_times(after, basis);
    if (was && is) return change_between(*was, *is, basis);
  }
  return std::nullopt;
}

std::size_t middle_run(const std::vector<double>& seconds) {
  std::vector<std::size_t> order(seconds.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t run) { return seconds[run]; });
  return order[(order.size() - 1) / 2];
}

}  // namespace gpuwhy

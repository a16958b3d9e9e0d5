#include "analysis/over_time/pace_change.hpp"

#include <cmath>
#include <numbers>

#include "analysis/segment/step_times.hpp"

namespace gpuwhy {
namespace {

/// Steps differ by less on a busy host, and as a GPU warms up.
constexpr double least_slowdown = 1.1;
/// Every moment of a run is tried, and neighbouring steps are alike. So this is twice the usual 3.
constexpr double least_shift_in_errors = 6;
/// For each side: what gives quartiles, and what a person would call a while.
constexpr std::size_t least_batches = 4;
constexpr double least_side_steps = 10;
constexpr Nanos least_slow_time = second;
/// These two bound the cost of the search, and of the comparison.
constexpr std::size_t most_batches = 128;
constexpr double most_compared_ops = 500'000;

using PacePoints = std::span<const Segment* const>;

/// The segments whose times can be compared with each other.
std::vector<const Segment*> pace_points(const Plan& plan, const IntervalSet& suspensions) {
  std::vector<const Segment*> traced;
  std::vector<const Segment*> between;
  for (const Segment& each : plan.segments) {
    if (each.loop != plan.main_loop || each.is_startup || suspensions.overlap(each.time) > 0)
      continue;
    if (each.is_timed) traced.push_back(&each);
    // Without a window on both sides, other work may hide in it.
    const bool is_inside = &each != &plan.segments.front() && &each != &plan.segments.back();
    if (each.is_between_windows && is_inside && each.steps >= 1 && each.ns() > 0 &&
        (&each)[-1].loop == (&each)[1].loop)
      between.push_back(&each);
  }
  // Tracing slows nothing between windows, and most of a long job lies there.
  if (between.size() >= 2 * least_batches) return between;
  std::vector<const Segment*> points;
  for (std::size_t i = 0; i < traced.size(); ++i) {
    const auto stalls = [&](std::size_t at) {
      return at < traced.size() && traced[at]->is_rare_stall;
    };
    if (!stalls(i) || stalls(i - 1) || stalls(i + 1)) points.push_back(traced[i]);
  }
  return points;
}

double steps_in(PacePoints points) {
  double steps = 0;
  for (const Segment* each : points) steps += each->steps;
  return steps;
}

double mean_step_of(PacePoints points) {
  double ns = 0;
  for (const Segment* each : points)
    ns += each->ns() * (each->is_timed ? each->pace.value_or(1) : 1);
  return ns / steps_in(points) / second;
}

double median_of(std::span<const double> values) {
  return quantile({values.begin(), values.end()}, 0.5);
}

/// Of each value from the median of its side.
std::vector<double> distances(std::span<const double> values, std::size_t split) {
  const double medians[] = {median_of(values.first(split)), median_of(values.subspan(split))};
  std::vector<double> all;
  all.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    all.push_back(std::abs(values[i] - medians[i >= split]));
  return all;
}

/// Where the logarithms of step times rise to a level that lasts, if they do. It goes by medians,
/// since stalls come on either side.
std::optional<std::size_t> lasting_rise(std::span<const double> logs) {
  std::size_t split = 0;
  double least_sum = HUGE_VAL;
  for (std::size_t at = least_batches; at + least_batches <= logs.size(); ++at) {
    double sum = 0;
    for (const double distance : distances(logs, at)) sum += distance;
    if (sum < least_sum) std::tie(split, least_sum) = std::pair{at, sum};
  }
  const auto before = logs.first(split);
  const auto after = logs.subspan(split);
  const double rise = median_of(after) - median_of(before);
  // For normal noise, a median's standard error is π/2 mean distances over the root of the count.
  const double error = std::numbers::pi / 2 * least_sum / double(logs.size() - 2) *
                       std::sqrt(1 / double(before.size()) + 1 / double(after.size()));
  const bool is_apart =
      quantile({after.begin(), after.end()}, 0.1) > quantile({before.begin(), before.end()}, 0.9);
  const bool lasts = median_of(logs.last(least_batches - 1)) > median_of(before) + rise / 2;
  if (rise < std::log(least_slowdown) || rise < least_shift_in_errors * error || !is_apart ||
      !lasts)
    return std::nullopt;
  return split;
}

/// The point in `around` from which on most are slower than `middle_s`.
std::size_t first_slow_point(PacePoints around, double middle_s) {
  std::size_t first = 0;
  for (std::ptrdiff_t i = 0, quick = 0, most = 0; i < std::ssize(around); ++i) {
    quick += mean_step_of(around.subspan(i, 1)) < middle_s ? 1 : -1;
    if (quick > most) std::tie(most, first) = std::pair{quick, i + 1};
  }
  return first;
}

/// The longest stretch among the points. Of a very long one, only its start or its end.
StepStretch stretch_among(PacePoints points, LoopId loop, bool takes_end) {
  const double step_ns = mean_step_of(points) * second;
  const auto are_joined = [&](const Segment* one, const Segment* next) {
    return std::all_of(one + 1, next, [&](const Segment& each) {
      const bool is_other = each.is_rare_stall || (each.loop != loop && each.loop != no_loop);
      return !is_other && (each.loop == loop || each.ns() < stall_factor * step_ns);
    });
  };
  PacePoints longest;
  for (std::size_t first = 0, last = 1; last <= points.size(); ++last) {
    if (last < points.size() && are_joined(points[last - 1], points[last])) continue;
    if (last - first > longest.size()) longest = points.subspan(first, last - first);
    first = last;
  }
  std::size_t count = 1;
  for (double ops = 0; count < longest.size() && ops < most_compared_ops; ++count) {
    const std::size_t at = takes_end ? longest.size() - count : count;
    for (const Segment& each : std::span{longest[at - 1], longest[at]}) ops += each.work.ops;
  }
  longest = takes_end ? longest.last(count) : longest.first(count);
  return {{longest.front()->time.start, longest.back()->time.end}, mean_step_of(longest)};
}

std::optional<PaceChange> pace_change_in(PacePoints points, std::size_t batches, LoopId loop) {
  const auto edge = [&](std::size_t batch) { return batch * points.size() / batches; };
  const auto part = [&](std::size_t first, std::size_t last) {
    return points.subspan(edge(first), edge(last) - edge(first));
  };
  std::vector<double> logs;
  logs.reserve(batches);
  for (std::size_t i = 0; i < batches; ++i) logs.push_back(std::log(mean_step_of(part(i, i + 1))));
  const std::optional<std::size_t> split = lasting_rise(logs);
  if (!split) return std::nullopt;
  const std::span quick = std::span{logs}.first(*split);
  const std::span slow = std::span{logs}.subspan(*split);
  const double rise = median_of(slow) - median_of(quick);
  const std::size_t at = edge(*split - 1) + first_slow_point(part(*split - 1, *split + 1),
                                                             std::exp(median_of(quick) + rise / 2));
  const PacePoints before = points.first(at);
  const PacePoints after = points.subspan(at);
  const double jump = median_of(slow.first(least_batches)) - median_of(quick.last(least_batches));
  // A pause has only a mean step, so the change may lie anywhere in either.
  const Interval when = after.front()->is_between_windows
                            ? Interval{before.back()->time.start, after.front()->time.end}
                            : Interval{before.back()->time.end, after.front()->time.start};
  const Slowdown slowdown{to_seconds(when.start), to_seconds(when.end), jump < rise / 2,
                          mean_step_of(before), mean_step_of(after)};
  if (slowdown.after_s < least_slowdown * slowdown.before_s ||
      std::min(steps_in(before), steps_in(after)) < least_side_steps ||
      slowdown.after_s * steps_in(after) < to_seconds(least_slow_time))
    return std::nullopt;
  return PaceChange{slowdown, stretch_among(before, loop, false), stretch_among(after, loop, true)};
}

}  // namespace

std::optional<PaceChange> find_pace_change(const Plan& plan, const IntervalSet& suspensions) {
  if (plan.main_loop == no_loop) return std::nullopt;
  const std::vector<const Segment*> points = pace_points(plan, suspensions);
  // Short batches show a late change, and long ones a change among uneven steps.
  for (std::size_t batches = std::min(points.size(), most_batches); batches >= 2 * least_batches;
       batches /= 2) {
    if (auto change = pace_change_in(points, batches, plan.main_loop)) return change;
  }
  return std::nullopt;
}

}  // namespace gpuwhy

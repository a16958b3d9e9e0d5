#include "analysis/segment/step_times.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "analysis/ratio_estimate.hpp"

namespace gpuwhy {
namespace {

struct StepTime {
  double ns = 0;
  double steps = 0;

  double seconds() const { return ns / steps / second; }
};

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// Warm-up ends with the last early step that is slow in a way that no later one is. A stall that
/// comes back, such as a loader's, is no warm-up.
std::size_t warm_up_steps(const std::vector<double>& seconds) {
  const std::size_t early =
      std::min(seconds.size() / 2, std::max<std::size_t>(5, seconds.size() / 10));
  std::vector<double> later(seconds.begin() + static_cast<std::ptrdiff_t>(early), seconds.end());
  const double median = quantile(later, 0.5);
  // The second longest, so that one late checkpoint does not hide the warm-up.
  std::sort(later.rbegin(), later.rend());
  const double usual_worst = later[later.size() > 4 ? 1 : 0];
  const double limit = std::max(1.5 * median, 1.25 * usual_worst);
  // The very first step loads code, whatever happens later.
  std::size_t count = early > 0 && seconds[0] > 1.5 * median ? 1 : 0;
  // A compiler may take a few ordinary steps before it captures or compiles again.
  constexpr std::size_t most_steps_between = 4;
  for (std::size_t i = 0; i < early && i < count + most_steps_between; ++i) {
    if (seconds[i] > limit) count = i + 1;
  }
  return count;
}

/// An early save is no warm-up, even if the later ones fall between trace windows.
std::vector<double> without_saves(const std::vector<Segment*>& timed, std::vector<double> times,
                                  const Stalls& stalls) {
  const double median = quantile(times, 0.5);
  for (std::size_t i = 1; i < timed.size(); ++i) {
    if (times[i] > median &&
        2 * stalls.time_in(timed[i]->time)[IdleCause::checkpoint] > timed[i]->ns())
      times[i] = median;
  }
  return times;
}

/// The first window of tracing is the longest by far, so a short warm-up may be most of the timed
/// steps. The later windows show what is usual.
std::size_t warm_up_in_first_window(const std::vector<Segment*>& timed,
                                    const std::vector<double>& seconds) {
  constexpr std::size_t least_later_steps = 4;
  std::size_t first = 1;
  while (first < timed.size() && timed[first]->window == timed[0]->window) ++first;
  if (timed.size() < first + least_later_steps) return 0;
  const double usual =
      quantile({seconds.begin() + static_cast<std::ptrdiff_t>(first), seconds.end()}, 0.5);
  std::size_t count = 0;
  while (count < first && seconds[count] > 1.5 * usual) ++count;
  const Nanos start = timed.front()->time.start;
  const bool is_early = (timed[count]->time.start - start) * 4 <= timed.back()->time.end - start;
  return is_early ? count : 0;
}

/// Neighbouring steps are alike, so the spread is taken between means of consecutive batches.
std::optional<double> margin_of_mean(std::span<const double> seconds) {
  const std::size_t batches = std::min<std::size_t>(seconds.size(), 10);
  if (batches < 2) return std::nullopt;
  const double mean = mean_of(seconds);
  double squares = 0;
  for (std::size_t batch = 0; batch < batches; ++batch) {
    const std::size_t first = batch * seconds.size() / batches;
    const std::size_t last = (batch + 1) * seconds.size() / batches;
    squares += std::pow(mean_of(seconds.subspan(first, last - first)) - mean, 2);
  }
  return student_t(batches - 1) * std::sqrt(squares / static_cast<double>(batches * (batches - 1)));
}

}  // namespace

double quantile(std::vector<double> values, double share) {
  std::sort(values.begin(), values.end());
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], position - below);
}

void mark_warm_up_and_stalls(std::vector<Segment>& segments, LoopId loop, bool may_warm_up,
                             const Stalls& stalls) {
  std::vector<Segment*> timed;
  std::vector<double> times;
  for (Segment& each : segments) {
    if (!each.is_timed || each.loop != loop) continue;
    timed.push_back(&each);
    times.push_back(each.step_ns());
  }
  if (timed.empty()) return;
  const std::size_t warm_up = may_warm_up
                                  ? std::max(warm_up_steps(without_saves(timed, times, stalls)),
                                             warm_up_in_first_window(timed, times))
                                  : 0;
  for (Segment* step : std::span{timed}.first(warm_up)) step->is_timed = false;
  const double median = quantile({times.begin() + std::ptrdiff_t(warm_up), times.end()}, 0.5);
  std::erase_if(timed,
                [&](auto* s) { return !s->is_timed || s->step_ns() <= stall_factor * median; });
  if (timed.size() > std::max<std::size_t>(1, times.size() / 20)) return;
  for (Segment* step : timed) step->is_rare_stall = true;
}

std::vector<std::size_t> slowest_steps(const Plan& plan) {
  std::vector<std::size_t> steps;
  for (const Segment& step : plan.timed_steps()) {
    if (step.steps == 1) steps.push_back(&step - plan.segments.data());
  }
  std::ranges::stable_sort(steps, std::greater{}, [&](auto i) { return plan.segments[i].ns(); });
  steps.resize(std::min(steps.size(), slowest_kept));
  return steps;
}

Steps time_steps(const Plan& plan, LoopId loop) {
  const std::uint64_t parts = loop == plan.main_loop ? plan.accumulation.parts : 1;
  Steps steps;
  std::vector<double> seconds;
  RatioEstimate mean;
  double timed = 0;
  StepTime open;
  for (const Segment& each : plan.segments) {
    if (each.loop != loop) continue;
    steps.count += each.starts;
    if (each.kind == Piece::cut_step && each.is_rare_stall && !each.is_suspended)
      mean.add({each.weight * each.ns() / second, each.weight * each.steps});
    if (!each.is_timed) continue;
    const double pace = each.pace.value_or(1);
    timed += each.steps;
    // Any so many micro-batches in a row hold one update.
    open = {open.ns + pace * each.ns(), open.steps + each.steps};
    if (open.steps > 1 - 1e-6) seconds.push_back(std::exchange(open, {}).seconds());
    const double paced = (each.weight - each.untraced) * pace + each.untraced * each.untraced_pace;
    mean.add({paced * each.ns() / second, each.weight * each.steps});
  }
  steps.count = (steps.count + parts - 1) / parts;
  steps.timed_count = std::llround(timed);
  if (parts > 1) steps.timed_in_parts = timed;
  if (mean.base() == 0) return steps;
  if (seconds.empty()) seconds.push_back(open.seconds());
  steps.mean_s = mean.ratio();
  steps.median_s = quantile(seconds, 0.5);
  steps.p95_s = quantile(seconds, 0.95);
  steps.margin_s = margin_of_mean(seconds);
  if (plan.pace_margin) steps.margin_s = steps.mean_s * *plan.pace_margin;
  return steps;
}

std::vector<std::uint64_t> step_numbers(const Plan& plan, const MarkedSteps& marked) {
  std::vector<std::uint64_t> numbers;
  numbers.reserve(plan.segments.size());
  // The step before the first mark counts, but has no known start.
  for (double steps = marked.source == "mark"; const Segment& each : plan.segments) {
    if (each.loop == plan.main_loop) steps += each.steps;
    numbers.push_back(std::llround(steps));
  }
  return numbers;
}

}  // namespace gpuwhy

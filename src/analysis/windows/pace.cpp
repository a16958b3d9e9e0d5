#include "analysis/windows/pace.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/ratio_estimate.hpp"

namespace gpuwhy {
namespace {

constexpr Nanos most_cost_of_an_op = 20 * microsecond;
/// Steps differ by this much on a busy host, traced or not.
constexpr double host_noise = 0.1;

/// The last pause has no window after it to show when its work ended, so the host's clock must do.
std::optional<RatioEstimate::Sample> host_timed(const UntracedStretch& stretch, const Pause& pause,
                                                const TracedRate& traced) {
  // What follows the last whole step, such as a final read-back, is not the loop.
  const auto last = std::find_if(pause.progress.rbegin(), pause.progress.rend(), [&](auto point) {
    return static_cast<double>(pause.launches - point.launches) >= traced.step_launches;
  });
  if (last == pause.progress.rend() || stretch.launches != pause.launches) return std::nullopt;
  const Nanos time = last->time - pause.time.start;
  const Nanos host_lead = stretch.time.start - pause.time.start;
  if (host_lead * 50 > time) return std::nullopt;
  return {{static_cast<double>(time), static_cast<double>(last->launches)}};
}

double weighted_median_ratio(std::vector<RatioEstimate::Sample> samples) {
  std::sort(samples.begin(), samples.end(), [](auto a, auto b) { return a.ratio() < b.ratio(); });
  double rest = 0;
  for (const auto& sample : samples) rest += sample.base / 2;
  auto median = samples.begin();
  while ((rest -= median->base) > 0 && std::next(median) != samples.end()) ++median;
  return median->ratio();
}

/// Takes up to `excess` from these causes, in proportion, and returns the rest.
Nanos take_idle(TimelineResult& timeline, std::initializer_list<IdleCause> causes, Nanos excess) {
  SteadyState& steady = timeline.steady;
  Nanos idle = 0;
  for (const IdleCause cause : causes) idle += steady.time.idle[cause];
  if (idle <= 0 || excess <= 0) return excess;
  const double share = std::min(1.0, static_cast<double>(excess) / static_cast<double>(idle));
  for (const IdleCause cause : causes) {
    const auto taken =
        std::min(static_cast<Nanos>(share * steady.time.idle[cause]), steady.time.idle[cause]);
    steady.time.idle[cause] -= taken;
    steady.time.total -= taken;
    excess -= taken;
    for (TimeSplit* as_traced : {&timeline.trace.span, &timeline.trace.steady}) {
      as_traced->idle[cause] -= taken;
      as_traced->idle[IdleCause::tracer] += taken;
    }
    if (cause == IdleCause::launch) {
      steady.queue_latency -= static_cast<Nanos>(share * steady.queue_latency);
    }
  }
  return excess;
}

}  // namespace

std::optional<Pace> untraced_pace(const LaneWindows& lane, const Pause& last_pause,
                                  Nanos steady_start, const TracedRate& traced) {
  std::vector<RatioEstimate::Sample> samples;

  for (const UntracedStretch& stretch : lane.between) {
    if (stretch.time.start < steady_start || stretch.was_profiled || stretch.launches == 0)
      continue;
    if (!lane.ends_untraced || &stretch != &lane.between.back()) {
      samples.push_back({double(stretch.time.length()), double(stretch.launches)});
    } else if (const auto sample = host_timed(stretch, last_pause, traced)) {
      samples.push_back(*sample);
    }
  }
  if (samples.empty()) return std::nullopt;
  const double usual = weighted_median_ratio(samples);
  // Like a slow first step, a slow first stretch is start-up.
  if (samples.front().ratio() > 1.5 * usual) samples.erase(samples.begin());
  RatioEstimate time;
  for (const auto& sample : samples) time.add(sample);

  const double steps = time.base() / traced.step_launches;
  Pace pace{time.ratio() / traced.launch_time, usual / traced.launch_time, time.relative_margin()};
  // A stretch ends anywhere in a step, and a step's launches may come in one burst.
  const double doubt = 1 / steps;
  if (steps < 3 || (doubt > 0.01 && std::abs(pace.mean - 1) < doubt)) return std::nullopt;
  if (pace.margin) pace.margin = std::hypot(*pace.margin, doubt);
  return pace;
}

bool is_plausible(const Pace& pace, const SteadyState& steady) {
  const double most_cost = steady.share(most_cost_of_an_op * static_cast<Nanos>(steady.ops));
  return pace.usual >= 1 - most_cost - host_noise && pace.mean <= 1.25;
}

void correct_for_tracing(TimelineResult& timeline, const Pace& pace) {
  const double usual = std::min(pace.usual, 1.0);
  auto excess = static_cast<Nanos>((1 - usual) * timeline.steady.time.traced());
  excess = take_idle(timeline, {IdleCause::tracer}, excess);
  excess = take_idle(timeline, {IdleCause::launch, IdleCause::sync}, excess);
  take_idle(timeline, {IdleCause::host_work, IdleCause::input, IdleCause::allocation}, excess);

  if (!timeline.steps) return;
  Steps& steps = *timeline.steps;
  steps.mean_s *= pace.mean;
  if (pace.margin) steps.margin_s = steps.mean_s * *pace.margin;
  steps.median_s *= usual;
  steps.p95_s *= usual;
  for (SlowStep& step : steps.slowest) step.duration_s *= usual;
}

}  // namespace gpuwhy

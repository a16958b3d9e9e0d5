#include "analysis/windows/pace.hpp"

#include "analysis/ratio_estimate.hpp"
#include "analysis/windows/logged_steps.hpp"

namespace gpuwhy {
namespace {

constexpr Nanos most_cost_of_an_op = 20 * microsecond;
/// Steps differ by this much on a busy host, traced or not.
constexpr double host_noise = 0.1;
/// With more of the run unexplained, the windows are not like the job.
constexpr double most_unexplained = 0.2;

double weighted_median_ratio(std::vector<PaceSample> samples) {
  std::ranges::sort(samples, {}, &PaceSample::ratio);
  double rest = 0;
  for (const PaceSample& sample : samples) rest += sample.traced_ns / 2;
  auto median = samples.begin();
  while ((rest -= median->traced_ns) > 0 && std::next(median) != samples.end()) ++median;
  return median->ratio();
}

struct Pace {
  double usual = 1;
  double mean = 1;  ///< With the stalls.
  std::optional<double> margin;
};

std::optional<Pace> pace_of(std::vector<PaceSample> samples) {
  std::erase_if(samples, [](const PaceSample& each) {
    return !each.is_in_one_loop || each.own_launches * each.traced_ns <= 0 || each.ratio() <= 0;
  });
  if (samples.empty()) return std::nullopt;
  const double usual = weighted_median_ratio(samples);
  // Like a slow first step, a slow first stretch is warm-up.
  if (samples.front().ratio() > 1.5 * usual) samples.erase(samples.begin());
  RatioEstimate time;
  double steps = 0;
  for (const PaceSample& sample : samples) {
    time.add({sample.ratio() * sample.traced_ns, sample.traced_ns});
    steps += sample.own_launches * sample.steps;
  }
  // A stretch ends anywhere in a step, and a step's launches may come in one burst.
  const double quantisation_error = 1 / steps;
  if (steps < 3 || (steps < 100 && std::abs(time.ratio() - 1) < quantisation_error))
    return std::nullopt;
  Pace pace{usual, time.ratio(), time.relative_margin()};
  if (pace.margin) pace.margin = std::hypot(*pace.margin, quantisation_error);
  return pace;
}

/// Thinning cuts a whole trace into windows, and then tracing slowed the time between them too.
bool were_mostly_traced(const std::vector<Pause>& pauses) {
  std::uint64_t all = 0;
  std::uint64_t traced = 0;
  for (const Pause& pause : pauses) {
    all += pause.launches;
    traced += pause.thinned_launches;
  }
  return 2 * traced > all;
}

}  // namespace

void time_on_host(PaceSample& stretch, std::span<const Pause> pauses, Nanos gpu_start) {
  const Pause& pause = pauses.back();
  const double step_launches = double(pause.launches) / stretch.steps;
  // What follows the last whole step, such as a final read-back, is not the loop.
  const auto last = std::make_reverse_iterator(pause.first_with_fewer_left(step_launches));
  const Nanos time = last == pause.progress.rend() ? 0 : last->time - pause.time.start;
  stretch.is_in_one_loop &=
      pauses.size() == 1 && time > 0 && (gpu_start - pause.time.start) * 50 <= time;
  // Only the time on the GPU has the stalls taken out.
  if (!stretch.is_in_one_loop || stretch.stalled_ns > 0 || stretch.evaluation_ns > 0 ||
      stretch.lacks_evaluations)
    return;
  stretch.host_ratio =
      double(time) / stretch.traced_ns * double(pause.launches) / double(last->launches);
}

void set_pace(const EventSource& source, const Survey& survey, Plan& plan,
              const std::vector<PaceSample>& stretches) {
  Work work;
  double ns = 0;
  double steps = 0;
  for (const Segment& each : plan.segments) {
    if (each.untraced == 0) continue;
    work.add(each.work);
    ns += each.ns();
    steps += each.steps;
  }
  std::optional<Pace> pace = pace_of(stretches);
  // A few steps are timed exactly where their launches a second would be too coarse.
  if (const auto logged = pace ? std::nullopt : logged_pace(source, survey, plan))
    pace = {*logged, *logged};
  // Tracing lengthens the shortest kernels too, but the GPU's work does not vanish without it.
  const bool is_too_fast =
      pace && pace->usual < std::max(1 - most_cost_of_an_op * work.ops / ns - host_noise,
                                     std::min(1.0, work.kernel_ns / ns) / 2);
  // Unless the log shows that the steps are the same.
  if (pace && is_too_fast && !logged_pace(source, survey, plan)) {
    plan.extrapolation->windows_differ = true;
    if (pace->mean < 1) pace.reset();
  }
  const double usual = pace && pace->usual * (1 - most_unexplained) <= 1 ? pace->usual : 1;
  for (const PaceSample& each : stretches) plan.unexplained_ns += each.ns - usual * each.traced_ns;
  plan.unexplained_ns = std::max(0.0, plan.unexplained_ns);
  const auto first = std::ranges::find(plan.segments, false, &Segment::is_startup);
  const Nanos start = first == plan.segments.end() ? 0 : first->time.start;
  plan.extrapolation->windows_differ |=
      plan.unexplained_ns > most_unexplained * double(plan.segments.back().time.end - start);
  double stalled_ns = 0;
  double traced_ns = 0;
  for (const PaceSample& each : stretches) {
    stalled_ns += each.stalled_ns;
    traced_ns += each.traced_ns;
  }
  for (Segment& each : plan.segments)
    each.untraced_pace = (pace ? pace->mean : 1) + stalled_ns / std::max(1.0, traced_ns);
  if (!pace || survey.stalls[plan.lead.first].is_left_to_windows[IdleCause::no_work] ||
      were_mostly_traced(survey.holes.pauses[plan.lead.first]))
    return;
  plan.extrapolation->slowdown = std::max(0.0, 1 / pace->usual - 1);
  plan.pace_margin = pace->margin;
  for (Segment& each : plan.segments) {
    // Tracing does not lengthen a stall.
    const bool is_slowed = each.work.ops > 0 && !each.is_rare_stall;
    const double slowed = is_slowed   ? 1
                          : steps > 0 ? std::min(1.0, each.steps * ns / steps / each.ns())
                                      : 0;
    each.pace = 1 - (1 - std::min(pace->usual, 1.0)) * slowed;
  }
}

}  // namespace gpuwhy

#include "analysis/windows/slow_steps.hpp"

#include "analysis/segment/step_times.hpp"

namespace gpuwhy {
namespace {

/// A step that is idle for this share of a usual one more is of another kind, and no outlier.
constexpr double least_extra_idle = 0.5;
/// If the time asks for more than this many times the share that windows show, it has other causes.
constexpr double most_correction = 3;

struct StepGroup {
  std::vector<Segment*> segments;
  double steps = 0;
  double ns = 0;
  double busy_ns = 0;
  double launches = 0;
  double untraced_steps = 0;
  double untraced_launches = 0;

  void add(Segment& each) {
    segments.push_back(&each);
    steps += each.steps;
    ns += each.ns();
    busy_ns += std::min(each.ns(), each.work.op_ns);
    launches += each.work.launches;
    untraced_steps += each.untraced * each.steps;
    untraced_launches += each.untraced * each.work.launches;
  }
  double step_ns() const { return ns / steps; }
  double step_launches() const { return launches / steps; }
  void stand_for(double count) const {
    for (Segment* each : segments)
      each->weight += count / steps - std::exchange(each->untraced, count / steps);
  }
};

}  // namespace

double weigh_slow_steps(Plan& plan, std::span<PaceSample> stretches) {
  std::vector<Segment*> sampled;
  std::vector<double> idle;
  std::vector<double> lengths;
  for (Segment& each : plan.segments) {
    if (each.untraced == 0) continue;
    if (each.steps == 0 || (!sampled.empty() && each.loop != sampled[0]->loop)) return 1;
    sampled.push_back(&each);
    idle.push_back(each.idle_ns() / each.steps);
    lengths.push_back(each.step_ns());
  }
  if (sampled.empty() || !std::ranges::all_of(stretches, &PaceSample::is_in_one_loop)) return 1;
  // Every other step may be slow.
  const double limit = quantile(idle, 0.25) + least_extra_idle * quantile(lengths, 0.25);
  StepGroup usual;
  StepGroup slow;
  for (std::size_t i = 0; i < sampled.size(); ++i)
    (idle[i] > limit ? slow : usual).add(*sampled[i]);
  if (slow.segments.empty() || slow.step_ns() <= usual.step_ns()) return 1;

  double ns = 0;
  double steps = 0;
  for (const PaceSample& each : stretches) {
    if (each.own_launches < 1) return 1;
    ns += each.ratio() * each.traced_ns;
    steps += each.steps;
  }
  // Launches were counted and steps were not, and a slow step may have more launches.
  const double untraced_steps = slow.untraced_steps + usual.untraced_steps;
  const double step_launches = (slow.untraced_launches + usual.untraced_launches) / untraced_steps;
  if (slow.launches == 0 || usual.launches == 0) return 1;
  const double launch_ns = ns / (steps * step_launches);
  const double extra_ns =
      slow.step_ns() - usual.step_ns() - launch_ns * (slow.step_launches() - usual.step_launches());
  if (extra_ns <= 0) return 1;
  // Without tracing, a usual step takes between its GPU's time and its traced time.
  const auto slow_share = [&](double usual_ns) {
    return std::clamp((launch_ns * usual.step_launches() - usual_ns) / extra_ns, 0.0, 1.0);
  };
  const double shown = slow.steps / (slow.steps + usual.steps);
  const double share =
      std::clamp(shown, slow_share(usual.step_ns()), slow_share(usual.busy_ns / usual.steps));
  // One slow step may have been the only one.
  const double most = slow.segments.size() > 1 ? most_correction * shown : shown;
  if (steps < 1 / shown || share > most) return 1;
  const double factor =
      step_launches / std::lerp(usual.step_launches(), slow.step_launches(), share);
  slow.stand_for(share * factor * untraced_steps);
  usual.stand_for((1 - share) * factor * untraced_steps);
  for (PaceSample& each : stretches) {
    each.steps *= factor;
    const double traced_ns = each.steps * std::lerp(usual.step_ns(), slow.step_ns(), share);
    if (each.host_ratio) *each.host_ratio *= each.traced_ns / traced_ns;
    each.traced_ns = traced_ns;
  }
  return factor;
}

}  // namespace gpuwhy

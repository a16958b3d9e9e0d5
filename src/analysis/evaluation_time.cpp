#include "analysis/evaluation_time.hpp"

#include "analysis/segment/queued_work.hpp"
#include "analysis/segment/step_times.hpp"

namespace gpuwhy {
namespace {

bool is_training(const Segment& segment, const PlannedFile& file, bool trains_by_stacks) {
  if (segment.loop == no_loop || segment.is_between_windows || segment.is_startup) return false;
  if (file.survey.loops[segment.loop].trains()) return true;
  // A compiler's kernels do not say what they are for.
  const Evaluations& evaluations = file.survey.stalls[segment.process].evaluations;
  return trains_by_stacks && 2 * evaluations.time_in(segment.time) < segment.ns();
}

/// Whether the samples follow the job in and out of its evaluations. They do not where every step
/// calls the function, or where the host queues all training between two samples.
bool are_told_apart(std::span<const Evaluation> all) {
  // For samples that fall at random, these two rates add up to 1.
  constexpr double most_changes_a_sample = 0.8;
  double inside = 0;
  double outside = 0;
  for (const Evaluation& each : all) {
    inside += double(each.samples);
    outside += &each != all.data() ? double(each.samples_before) : 0;
  }
  const auto count = double(all.size());
  return outside > 0 && count / inside + (count - 1) / outside <= most_changes_a_sample;
}

/// The host may be far ahead, and then begins an evaluation by waiting for the training before it.
/// This is the share of that wait, if a trace window shows it.
std::optional<double> waiting_share_in(const EventSource& source, const Plan& plan,
                                       std::span<const Evaluation> all) {
  constexpr std::size_t most_read = 16;
  std::vector<double> shares;
  for (const Evaluation& each : all) {
    if (shares.size() == most_read) break;
    if (each.is_thinned || plan.holes.contains(each.first_sample)) continue;
    const Interval seen{each.first_sample, each.time.end};
    const Nanos until = end_of_queued_work(source, plan.lead.first, plan.lead.second, seen);
    shares.push_back(double(until - seen.start) / double(each.time.length()));
  }
  return shares.empty() ? std::nullopt : std::optional{quantile(shares, 0.5)};
}

}  // namespace

EvaluationTime time_evaluations(const PlannedFile& file, GpuId gpu, const SweptGpu& swept,
                                StackTable& code) {
  const Plan& plan = file.plans.gpus.at(gpu);
  const Evaluations& evaluations = file.survey.stalls[plan.lead.first].evaluations;
  if (evaluations.blame().empty() || file.survey.stalls[plan.lead.first].are_evaluations_unnamed)
    return {};
  const bool trains_by_stacks = trains(file.source.catalog());
  Interval time = plan.counted;
  std::vector<double> leads_ns;
  double steps = 0;
  // A few first steps may be too short a loop to be found.
  const auto update =
      std::ranges::find_if(plan.segments, [](auto& each) { return each.work.updates > 0; });
  Nanos began = update != plan.segments.end() ? update->time.start : max_time;
  for (std::size_t at = 0; at < plan.segments.size(); ++at) {
    const Segment& each = plan.segments[at];
    const std::optional<Nanos> launch = swept.first_launches[at];
    if (!launch || !is_training(each, file, trains_by_stacks)) continue;
    began = std::min({began, each.time.start, *launch});
    leads_ns.push_back(double(std::max<Nanos>(0, each.time.start - *launch)));
    steps += each.weight * each.steps;
  }
  if (leads_ns.empty()) return {};
  time.start = std::max(time.start, began);

  const std::span<const Evaluation> all = evaluations.during(time);
  const bool is_thinned = std::ranges::any_of(all, &Evaluation::is_thinned);
  const auto count = double(all.size());
  // Only an optimizer's kernels keep a whole epoch from passing for a step.
  const bool is_in_each_step = 2 * count > steps && plan.main_loop != no_loop &&
                               file.survey.loops[plan.main_loop].has(trait::optimizer);
  if (!is_thinned && (!are_told_apart(all) || is_in_each_step)) return {};
  double ns = evaluations.time_in(time);
  const double longest_share =
      is_thinned || ns == 0 ? 0 : std::min(1.0, std::ranges::max(all, {}, &Evaluation::ns).ns / ns);
  const std::optional<double> waiting = waiting_share_in(file.source, plan, all);
  // Otherwise the host is taken to be as far ahead as in nearly any step.
  ns -= std::min(ns, waiting ? *waiting * ns : count * quantile(leads_ns, 0.95));
  return {std::min(1.0, ns / double(std::max<Nanos>(1, plan.counted.length()))), ns,
          is_thinned ? HUGE_VAL : count, evaluations.blame().moved_to(code, file.source.catalog()),
          longest_share};
}

}  // namespace gpuwhy

#include "analysis/serving.hpp"

#include "analysis/segment/step_parts.hpp"
#include "analysis/segment/step_times.hpp"

namespace gpuwhy {
namespace {

/// From this share of the run in waits on, requests set the job's pace.
constexpr double least_waiting_share = 0.1;
/// Bounds the memory. Beyond it, the first ones are timed.
constexpr std::size_t most_bursts = 1 << 16;
/// A median of fewer says little.
constexpr std::size_t least_bursts = 3;
/// With more passes in most bursts, those are the parts of one request, not requests in a row.
constexpr double most_batches_in_a_row = 2;

/// The time in which the profile's work was done, with the waits that no window stands for.
double whole_ns(const Plan& plan, const Profile& profile) {
  return plan.extrapolation ? double(plan.counted.length()) : profile.ns;
}

double waiting_share_of(const Plan& plan, const Stalls& stalls, const Profile& profile) {
  const double traced = profile.share(profile.idle[IdleCause::no_work].ns);
  if (!plan.extrapolation || !stalls.is_sampled_between_windows || plan.counted.length() == 0)
    return traced;
  // Windows open where there is work, so they show too few of the long waits.
  const double sampled =
      stalls.time_in(plan.counted)[IdleCause::no_work] / double(plan.counted.length());
  // A thread may also wait in its event loop while the GPU works.
  const double idle = 1 - profile.busy_ns() / whole_ns(plan, profile);
  return std::min(sampled, idle);
}

/// The operations between two waits for work, where all of them were traced.
std::vector<Segment> bursts_of(const PlannedFile& file, const Plan& plan) {
  const Stalls& stalls = file.survey.stalls[plan.lead.first];
  const auto holds_wait = [&](Interval gap) {
    return std::ranges::any_of(stalls.during(gap), [&](const Stall& stall) {
      return stall.cause == IdleCause::no_work && gap.contains(stall.time.end - 1);
    });
  };
  std::vector<Segment> bursts;
  std::optional<Segment> open;
  std::optional<Nanos> last_end;
  for (Cursor ops{file.source.rows<GpuOp>(plan.counted)}; const GpuOp* op = ops.next();) {
    if (lane_of(*op) != plan.lead || op->start < plan.counted.start) continue;
    if (const Interval gap{last_end.value_or(op->start), op->start}; gap.length() > 0) {
      const bool is_traced = plan.holes.overlap(gap) == 0;
      if (!is_traced) open.reset();
      if (is_traced && holds_wait(gap)) {
        if (open) bursts.push_back(*open);
        if (bursts.size() == most_bursts) break;
        open = Segment{.time = {op->start, op->end}, .steps = 1, .process = op->process};
      }
    }
    last_end = std::max(last_end.value_or(op->end), op->end);
    if (!open) continue;
    open->time.end = *last_end;
    ++open->work.ops;
  }
  return bursts;
}

std::optional<Latency> latency_of(const std::vector<double>& ns) {
  if (ns.empty()) return std::nullopt;
  return Latency{ns.size(), quantile(ns, 0.5) / second, quantile(ns, 0.95) / second};
}

/// The most idle time between two of the model's kernels, from a decode step's first to the next
/// step's. It holds the sampling of a token, wherever the step is taken to begin.
double gap_after(const SampledSteps& sample, OpRange step, OpRange burst) {
  double most = 0;
  std::optional<double> idle;
  Nanos busy_until = sample.ops[step.first].end;
  for (std::size_t at = step.first; at < burst.last; ++at) {
    const OpDigest& op = sample.ops[at];
    if (idle) *idle += double(Interval{busy_until, op.start}.length());
    busy_until = std::max(busy_until, op.end);
    if ((op.traits & (trait::matmul | trait::attention)) == 0) continue;
    most = std::max(most, std::exchange(idle, 0).value_or(0));
    if (at >= step.last) break;
  }
  return most;
}

/// The passes that repeat within most requests, and run attention.
std::vector<Occurrence> decode_steps(const SampledSteps& sample) {
  const auto attends = [&](const OpDigest& op) { return (op.traits & trait::attention) != 0; };
  std::vector<Occurrence> most;
  for (auto& [key, group] : group_steps(sample)) {
    const OpRange first = group[0].ops[0];
    if (key.first != no_loop && group.size() > most.size() &&
        std::ranges::any_of(std::span{sample.ops}.subspan(first.first, first.size()), attends))
      most = std::move(group);
  }
  return most;
}

void time_generation(const SampledSteps& sample, Serving& serving) {
  const std::vector<Occurrence> steps = decode_steps(sample);
  std::vector<double> prefills;
  std::vector<double> decodes;
  std::vector<double> gaps;
  std::size_t generations = 0;
  for (auto step = steps.begin(); const OpRange burst : sample.ranges) {
    const auto first = step;
    for (; step != steps.end() && step->ops[0].first < burst.last; ++step) {
      decodes.push_back(step->ns);
      if (step + 1 != steps.end() && step[1].ops[0].first < burst.last)
        gaps.push_back(gap_after(sample, step->ops[0], burst));
    }
    if (step == first) continue;
    generations += double(step - first) > most_batches_in_a_row;
    prefills.push_back(
        double(sample.ops[first->ops[0].first].start - sample.ops[burst.first].start));
  }
  if (2 * generations <= sample.ranges.size()) return;
  serving.prefill = latency_of(prefills);
  serving.decode = latency_of(decodes);
  serving.decode_gap = latency_of(gaps);
}

/// Under load, several batches run between two waits, and each is a step of the main loop.
std::vector<double> batch_times(const std::vector<Segment>& bursts, const Plan& plan,
                                bool generates) {
  std::vector<double> counts;
  for (auto step = plan.segments.begin(); const Segment& burst : bursts) {
    double count = 0;
    for (; step != plan.segments.end() && step->time.start < burst.time.end; ++step) {
      // Like steps of a long job are joined, across waits too.
      count +=
          step->loop == plan.main_loop && step->starts == 1 && step->time.start >= burst.time.start;
    }
    counts.push_back(std::max(1.0, count));
  }
  const bool are_batches = !generates && quantile(counts, 0.5) <= most_batches_in_a_row;
  std::vector<double> ns;
  for (std::size_t i = 0; i < bursts.size(); ++i) {
    const double count = are_batches ? counts[i] : 1;
    ns.insert(ns.end(), std::size_t(count), bursts[i].ns() / count);
  }
  return ns;
}

}  // namespace

std::optional<Serving> find_serving(const PlannedFile& file, GpuId gpu, const Profile& profile) {
  const Plan& plan = file.plans.gpus.at(gpu);
  const double waiting = waiting_share_of(plan, file.survey.stalls[plan.lead.first], profile);
  if (waiting < least_waiting_share) return std::nullopt;
  Serving serving{.load = std::max(0.0, 1 - waiting)};
  const double working_ns = serving.load * whole_ns(plan, profile);
  serving.gpu_utilization = std::min(1.0, profile.busy_ns() / std::max(1.0, working_ns));
  // A notebook's cell that trains is no request.
  if (plan.main_loop != no_loop && file.survey.loops[plan.main_loop].has(trait::backward))
    return serving;
  const std::vector<Segment> bursts = bursts_of(file, plan);
  if (bursts.size() < least_bursts) return serving;
  std::vector<const Segment*> all;
  all.reserve(bursts.size());
  for (const Segment& burst : bursts) all.push_back(&burst);
  if (const SampledSteps sample = read_steps(file.source, gpu, all); !sample.steps.empty())
    time_generation(sample, serving);
  serving.request = latency_of(batch_times(bursts, plan, serving.decode.has_value()));
  return serving;
}

}  // namespace gpuwhy

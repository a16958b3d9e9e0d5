#include "analysis/traced_gpu.hpp"

#include "analysis/phases.hpp"
#include "analysis/profile/without_tracing.hpp"
#include "analysis/segment/marked_pace.hpp"
#include "analysis/segment/step_times.hpp"
#include "analysis/serving.hpp"
#include "analysis/step_kinds.hpp"
#include "analysis/straggler.hpp"
#include "analysis/windows/logged_steps.hpp"
#include "analysis/windows/untraced_stalls.hpp"

namespace gpuwhy {
namespace {

/// In a GPU's own figures, the slowdown by tracing is idle time of the tracer.
GpuTrace trace_of(const Plan& plan, const SweptGpu& swept, Profile profile) {
  GpuTrace trace = swept.trace;
  for (const IdleCauseName& name : idle_causes) {
    const double traced = swept.profile.idle[name.cause].ns;
    const double left = traced > 0 ? std::min(1.0, profile.idle[name.cause].ns / traced) : 1;
    const auto moved = Nanos((1 - left) * double(swept.counted_idle[name.cause]));
    trace.span.idle[name.cause] -= moved;
    trace.span.idle[IdleCause::tracer] += moved;
  }
  const double excess_ns = std::max(0.0, swept.profile.ns + plan.untraced_stalls.ns - profile.ns);
  profile.ns += excess_ns;
  profile.idle[IdleCause::tracer].ns += excess_ns;
  trace.steady = counted_split(profile, plan);
  return trace;
}

void add_code_times(const PlannedFile& file, const Plan& plan, const SweptGpu& swept,
                    double kernel_excess_ns, CodeTimes& times) {
  if (swept.profile.ns <= 0) return;
  double excess_ns = 0;
  for (const Segment& each : plan.segments)
    excess_ns += plan.is_in_steps(each) ? each.tracing_ns() : 0;
  const double share = swept.step_profile.ns / swept.profile.ns;
  times.add(without_tracing(swept.step_profile, excess_ns, share * kernel_excess_ns),
            swept.step_work, file.source.catalog());
}

void add_extrapolation(const Plan& plan, const std::optional<Steps>& steps, Summary& summary) {
  if (!plan.extrapolation) return;
  const bool differ = plan.extrapolation->windows_differ ||
                      (summary.extrapolation && summary.extrapolation->windows_differ);
  // The figures of the GPU with the most windows stand for the job.
  if (!summary.extrapolation || plan.extrapolation->windows > summary.extrapolation->windows) {
    summary.extrapolation = plan.extrapolation;
    if (steps)
      summary.extrapolation->steps =
          std::max(steps->count, step_numbers(plan, {steps->source}).back());
  }
  summary.extrapolation->windows_differ = differ;
}

template <class Row>
Nanos first_start(const EventSource& source) {
  Cursor rows{source.rows<Row>()};
  const Row* first = rows.next();
  return first != nullptr ? first->start : max_time;
}

}  // namespace

Profile job_profile(const PlannedFile& file, const Plan& plan, const SweptGpu& swept,
                    double kernel_excess_ns, StackTable& code) {
  double excess_ns = 0;
  double suspended_ns = 0;
  for (const Segment& each : plan.segments) {
    excess_ns += each.tracing_ns();
    if (each.is_between_windows && !each.is_startup)
      suspended_ns += double(file.survey.holes.suspensions.overlap(each.time));
  }
  Profile profile = without_tracing(swept.profile, excess_ns, kernel_excess_ns);
  profile.merge(plan.untraced_stalls);
  profile.ns += suspended_ns;
  profile.idle[IdleCause::suspended].ns += suspended_ns;
  for (Cost& cost : profile.idle.values)
    cost.blame = cost.blame.moved_to(code, file.source.catalog());
  for (Cost& cost : profile.busy) cost.blame = cost.blame.moved_to(code, file.source.catalog());
  return profile;
}

TimeSplit counted_split(const Profile& profile, const Plan& plan) {
  return profile.split(plan.counted.length(), plan.holes.overlap(plan.counted));
}

std::optional<Steps> steps_of(const Plan& plan, const Survey& survey, const SweptGpu& swept) {
  if (plan.main_loop == no_loop) return std::nullopt;
  const MarkedSteps& marked = survey.lanes.at(plan.lead).marked;
  const bool is_marked = survey.loops[plan.main_loop].is_marked() && marked.count > 0;
  Steps steps = time_steps(plan, plan.main_loop);
  steps.source = is_marked ? marked.source : "kernel-sequence";
  steps.kind = plan.accumulation.step_kind;
  steps.micro_batches = plan.accumulation.micro_batches;
  const bool lacks_first = marked.source == "mark" && !survey.range.continues(plan.lead.first);
  if (is_marked) steps.count = std::max(steps.count, marked.count) + lacks_first;
  // The only step has no next one to end it, and may begin well before its first operation.
  if (is_marked && steps.count == 1) {
    steps.mean_s = steps.median_s = steps.p95_s =
        std::max(steps.mean_s, to_seconds(marked.on_host.length()));
  }
  if (const auto pace = marked_pace(plan, survey))
    steps.mean_s = pace->mean_step_s.value_or(steps.mean_s);
  const std::vector<std::uint64_t> numbers = step_numbers(plan, marked);
  for (const std::size_t at : slowest_steps(plan)) {
    SlowStep& step = steps.slowest.emplace_back(swept.slowest[steps.slowest.size()]);
    step.number = numbers[at];
    step.duration_s = steps.count == 1
                          ? steps.mean_s
                          : plan.segments[at].ns() * plan.segments[at].pace.value_or(1) / second;
  }
  return steps;
}

GpuSummary traced_gpu(const PlannedFile& file, GpuId id, const LaunchSites& sites,
                      const SweptGpu& swept, Replay replay, std::size_t weight, Summary& summary) {
  const Plan& plan = file.plans.gpus.at(id);
  const bool is_paced = plan.extrapolation && plan.extrapolation->slowdown;
  GpuSummary gpu{.profile = job_profile(file, plan, swept, is_paced ? replay.kernel_excess_ns : 0,
                                        summary.code),
                 .steps = steps_of(plan, file.survey, swept),
                 .counted = plan.counted.length(),
                 .weight = weight};
  if (gpu.steps) {
    const MarkedSteps& marked = file.survey.lanes.at(plan.lead).marked;
    add_logged_steps(file.source, file.survey, plan, step_numbers(plan, marked), *gpu.steps);
  }
  for (std::size_t i = 0; i < weight; ++i)
    add_code_times(file, plan, swept, is_paced ? replay.kernel_excess_ns : 0, summary.code_times);
  gpu.span = swept.span;
  gpu.report.trace = trace_of(plan, swept, gpu.profile);
  const bool holes_hide_all = gpu.profile.kernels == 0 && swept.trace.kernel_count > 0;
  if (gpu.profile.ns > 0 && !holes_hide_all)
    gpu.kernels_per_s = gpu.profile.kernels * second / (gpu.profile.ns + plan.unexplained_ns);
  // An imported trace starts when its profiler did, not when its job did.
  if (file.source.catalog().run.origin == Origin::recording && !file.survey.range.follows_work)
    gpu.startup = std::max<Nanos>(0, plan.counted.start);
  gpu.suspended_in_startup = file.survey.holes.suspensions.overlap({0, plan.counted.start});
  const Nanos first_seen = std::min({first_start<HostCall>(file.source),
                                     first_start<StackSample>(file.source), plan.counted.start});
  gpu.before_cuda = first_seen - file.survey.holes.suspensions.overlap({0, first_seen});
  if (!swept.long_gaps.empty()) gpu.longest_gap = swept.long_gaps[0];

  const Nanos last_op_end = swept.span.end;
  const Interval observed{
      plan.holes.parts().empty() || file.source.catalog().run.origin == Origin::recording
          ? swept.span.start
          : std::min(swept.span.start, plan.holes.parts()[0].start),
      std::max(last_op_end,
               plan.holes.parts().empty() ? last_op_end : plan.holes.parts().back().end)};
  Nanos paused_until = last_op_end;
  for (const std::vector<Pause>& pauses : file.survey.holes.pauses) {
    if (!pauses.empty()) paused_until = std::max(paused_until, pauses.back().time.end);
  }
  gpu.observed = observed.length();
  gpu.unobserved = plan.holes.overlap(observed);
  gpu.untraced_tail = plan.holes.overlap({paused_until, observed.end});

  const GpuSummary* lead = summary.lead();
  if (lead == nullptr || gpu.profile.busy_ns() > lead->profile.busy_ns()) {
    summary.phases = find_phases(file, id, swept,
                                 gpu.profile.busy_ns() / std::max(1.0, swept.profile.busy_ns()));
    summary.slowdown.reset();
    summary.pace_change = find_pace_change(plan, file.survey.holes.suspensions);
    summary.step_kinds = find_step_kinds(file, id, sites, swept);
    summary.serving = find_serving(file, id, gpu.profile);
    summary.evaluations = time_evaluations(file, id, swept, summary.code);
    summary.lead_position = summary.gpus.size();
  }
  const ByCause<double> counts = count_stalls(plan, file.survey);
  for (const IdleCause cause : stall_causes)
    summary.stall_counts[cause] += double(weight) * counts[cause];
  const TimeSplit split = counted_split(gpu.profile, plan);
  for (std::size_t i = 0; i < weight; ++i) {
    summary.profile.merge(gpu.profile);
    summary.split += split;
  }
  replay.multiply(double(weight));
  summary.replay.merge(std::move(replay), summary.gpus.size(), waiting_share(split));
  add_extrapolation(plan, gpu.steps, summary);
  return gpu;
}

}  // namespace gpuwhy

#include "analysis/segment/plan.hpp"

#include "analysis/segment/accumulation.hpp"
#include "analysis/segment/side_loops.hpp"
#include "analysis/segment/step_times.hpp"
#include "analysis/windows/sampling_weights.hpp"
#include "analysis/windows/untraced_stalls.hpp"

namespace gpuwhy {
namespace {

/// Shares of a lane's time: what is worth a phase of its own, and what is too much for start-up.
constexpr double least_loop_share = 0.02;
constexpr double least_early_share = 0.1;
/// Loading or initialising weights takes a kernel or two for each.
constexpr double least_model_kernels = 8;

Segment filler(Interval time, const Segment& beside) {
  return {.time = time, .work_end = time.start, .window = beside.window, .process = beside.process};
}

/// Gives the time between two segments to the first, unless its loop or its trace window ends.
std::vector<Segment> without_gaps(const std::vector<Segment>& parts, Lane lane, Interval span) {
  std::vector<Segment> all;
  if (parts.empty() || parts[0].time.start > span.start) {
    all.push_back({.time = span, .work_end = span.start, .process = lane.first});
    if (!parts.empty()) all[0] = filler({span.start, parts[0].time.start}, parts[0]);
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const bool is_last = i + 1 == parts.size();
    const bool ends_window = !is_last && parts[i + 1].window != parts[i].window;
    const Nanos next = is_last ? span.end : parts[i + 1].time.start;
    const bool ends_loop =
        parts[i].is_whole_step() &&
        (is_last || parts[i].kind == Piece::last_step || parts[i + 1].loop != parts[i].loop);
    const bool stops = ends_window || ends_loop;
    const Nanos end = stops ? std::min(next, parts[i].work_end) : next;
    all.emplace_back(parts[i]).time.end = end;
    if (ends_loop) all.back().kind = Piece::last_step;
    if (end < next || ends_window) {
      all.emplace_back(filler({end, next}, parts[i])).is_between_windows = ends_window;
    }
  }
  return all;
}

struct LoopSize {
  Work work;
  std::vector<double> steps_ns;
  double steps = 0;
  double usual_ns = 0;
  Nanos first = max_time;
};

/// Makes plain segments of loops that are too small, or that set the job up. Returns the time of
/// the other loops and of all other work.
double drop_minor_loops(std::vector<Segment>& segments, const std::vector<Loop>& loops,
                        std::map<LoopId, LoopSize>& sizes) {
  Work all;
  for (const Segment& each : segments) {
    LoopSize& size = sizes[each.loop];
    size.work.add(each.work);
    all.add(each.work);
    size.steps += each.steps;
    size.first = std::min(size.first, each.time.start);
    if (each.is_whole_step()) size.steps_ns.push_back(each.step_ns());
  }
  double all_ns = sizes[no_loop].work.op_ns;
  const LoopSize* core = &sizes[no_loop];
  for (auto& [id, size] : sizes) {
    if (!size.steps_ns.empty()) size.usual_ns = quantile(std::move(size.steps_ns), 0.5);
    all_ns += std::max(size.usual_ns * size.steps, id == no_loop ? 0 : size.work.op_ns);
    if (id != no_loop && (core == &sizes[no_loop] || size.work.kernel_ns > core->work.kernel_ns)) {
      core = &size;
    }
  }
  for (Segment& each : segments) {
    if (each.loop == no_loop || loops[each.loop].is_marked()) continue;
    const LoopSize& size = sizes[each.loop];
    const double share = std::max(size.usual_ns * size.steps, size.work.op_ns) / all_ns;
    const bool is_work =
        size.first >= core->first || size.work.kernel_ns >= least_early_share * all.kernel_ns ||
        (share >= least_early_share && size.work.kernels >= least_model_kernels * size.steps);
    const bool only_copies = size.work.kernels == 0 && all.kernels >= least_model_kernels;
    if (share >= least_loop_share && is_work && !only_copies) continue;
    each = {.time = each.time,
            .work_end = each.work_end,
            .work = each.work,
            .window = each.window,
            .process = each.process};
  }
  return all_ns;
}

/// What lies between two steps of a loop is part of the first, unless it is much work.
void absorb_side_work(std::vector<Segment>& segments, std::map<LoopId, LoopSize>& sizes) {
  std::size_t kept = 0;
  for (std::size_t i = 0, next = 0; i < segments.size(); ++i) {
    Segment& step = segments[kept++] = segments[i];
    if (!step.is_whole_step()) continue;
    double side_ns = 0;
    for (next = i + 1; next < segments.size() && segments[next].loop == no_loop; ++next) {
      side_ns += segments[next].work.op_ns;
    }
    if (next == segments.size() || segments[next].loop != step.loop ||
        segments[next].window != step.window || is_stall(side_ns, sizes[step.loop].usual_ns)) {
      continue;
    }
    for (step.kind = Piece::step; i + 1 < next;) step.extend(segments[++i]);
  }
  segments.resize(kept);
}

/// Start-up lasts until a loop has warmed up, or until other work keeps the GPU busy for long.
void mark_startup(std::vector<Segment>& segments, double all_ns) {
  const bool has_loop = std::ranges::any_of(segments, &Segment::is_timed);
  double kernels_left_ns = 0;
  for (const Segment& each : segments) kernels_left_ns += least_loop_share * each.work.kernel_ns;
  for (Segment& each : segments) {
    kernels_left_ns -= each.work.kernel_ns;
    const bool is_much_work = each.loop == no_loop &&
                              each.work.kernel_ns >= least_early_share * all_ns &&
                              2 * each.work.kernel_ns >= double(each.work_end - each.time.start);
    // Steps may be so long that few trace windows hold a whole one.
    const bool fills_window = each.kind == Piece::cut_step && each.steps > 1 && each.window > 0;
    if (has_loop ? each.is_timed || is_much_work || fills_window
                 : kernels_left_ns <= 0 || each.steps > 0)
      return;
    each.is_startup = true;
  }
}

void mark_evaluations(std::vector<Segment>& segments, const std::vector<Loop>& loops,
                      const Evaluations& evaluations) {
  const auto trains = [&](const Segment& each) {
    return each.loop != no_loop && loops[each.loop].trains();
  };
  if (std::ranges::none_of(segments, [&](auto& each) { return each.is_timed && trains(each); }))
    return;
  std::map<LoopId, double> lead_ns;
  const auto lead_of = [&](const Segment& each) {
    return 2 * evaluations.time_in(each.time) - each.ns();
  };
  for (const Segment& each : segments)
    lead_ns[each.loop] += each.is_between_windows ? 0 : lead_of(each);
  // The host's and the GPU's times of an evaluation differ a little, so a loop is one as a whole.
  for (Segment& each : segments) {
    each.is_evaluation = !each.is_between_windows && !each.is_startup && !trains(each) &&
                         (each.loop != no_loop ? lead_ns[each.loop] : lead_of(each)) > 0;
  }
}

/// A profiled step begins and ends on the host, which may leave the GPU waiting at either end.
void add_edges(std::vector<Segment>& segments, const LaneSurvey& lane, Interval range) {
  const auto edge = [](Interval time, const Segment& step) {
    Segment idle = filler(time, step);
    idle.loop = step.loop;
    return idle;
  };
  const Interval host = lane.marked.on_host.within(range);
  if (host.length() == 0) return;
  if (segments[0].is_timed && host.start < lane.span.start)
    segments.insert(segments.begin(), edge({host.start, lane.span.start}, segments[0]));
  if (host.end > lane.span.end)
    segments.push_back(edge({lane.span.end, host.end}, segments.back()));
}

/// Only the time between trace windows needs the stacks to tell the loops apart.
void follow_side_loops(const EventSource& source, const Plan& plan, Survey& survey) {
  const ProcessId process = plan.lead.first;
  Stalls& stalls = survey.stalls[process];
  if (!stalls.is_sampled_between_windows || !stalls.evaluations.blame().empty() ||
      survey.lanes.size() > 1)
    return;
  const std::vector<StackId> frames = side_loop_frames(source, survey.loops, plan.segments);
  if (frames.empty()) return;
  stalls = std::move(read_stalls(source, survey.activities, frames)[process]);
  stalls.are_evaluations_unnamed = true;
}

Plan plan_lane(const EventSource& source, Lane lane, Survey& survey) {
  LaneSurvey& surveyed = survey.lanes.at(lane);
  Plan plan{without_gaps(std::exchange(surveyed.segments, {}), lane, surveyed.span),
            IntervalSet{survey.holes.of(lane)}, lane};
  std::map<LoopId, LoopSize> sizes;
  const double all_ns = drop_minor_loops(plan.segments, survey.loops, sizes);
  absorb_side_work(plan.segments, sizes);
  const auto lacks_records = [&](const Segment& each) { return plan.holes.overlap(each.time) > 0; };
  const bool has_intact_step = std::ranges::any_of(plan.segments, [&](const Segment& each) {
    return each.kind == Piece::step && !lacks_records(each);
  });
  // Where every step lacks some records, they are still timed if each was seen to begin.
  const bool all_began = surveyed.marked.all_began && survey.holes.windows.empty();
  const bool continues = survey.range.continues(lane.first);
  for (Segment& each : plan.segments) {
    each.is_rare_stall = each.is_suspended = survey.holes.suspensions.overlap(each.time) > 0;
    const bool is_only_step =
        each.is_whole_step() && sizes[each.loop].steps == 1 && !survey.is_cut_off(lane);
    const bool may_be_cut = continues && each.time.start == surveyed.span.start;
    each.is_timed = (each.kind == Piece::step || is_only_step) && each.time.length() > 0 &&
                    !each.is_rare_stall && !may_be_cut &&
                    (!lacks_records(each) || (all_began && !has_intact_step));
    // What is left of a step whose records were lost has other shares than the step had.
    if (has_intact_step && each.is_whole_step() && plan.holes.overlap(each.time) > 1)
      each.weight = 0;
  }
  for (const auto& [loop, size] : sizes)
    mark_warm_up_and_stalls(plan.segments, loop, !continues, survey.stalls[lane.first]);
  if (!continues) mark_startup(plan.segments, all_ns);
  follow_side_loops(source, plan, survey);
  mark_evaluations(plan.segments, survey.loops, survey.stalls[lane.first].evaluations);
  set_stalls_apart(plan.segments, survey.stalls[lane.first]);
  if (survey.lanes.size() == 1 && survey.holes.windows.empty())
    add_edges(plan.segments, surveyed, survey.range.time);
  return plan;
}

/// Within the job's work, a time range counts from edge to edge. Of several GPUs, one counts only
/// while its process runs.
void extend_to_range(Plan& plan, const Survey& survey, bool is_only_gpu) {
  std::vector<Segment>& segments = plan.segments;
  const TimeRange& range = survey.range;
  // A short wait beside a loop is a part of the step that the edge cuts.
  const auto edge = [&](Interval time, const Segment& beside) {
    Segment idle = filler(time, beside);
    const auto step = std::ranges::find_if(
        segments, [&](const Segment& each) { return each.is_timed && each.loop == beside.loop; });
    if (step != segments.end() && idle.ns() < stall_factor * step->step_ns())
      idle.loop = beside.loop;
    return idle;
  };
  if (range.follows_work && (is_only_gpu || range.continues(plan.lead.first))) {
    if (const Interval head{range.time.start, segments[0].time.start}; head.length() > 0)
      segments.insert(segments.begin(), edge(head, segments[0]));
    segments[0].is_startup = false;
  }
  const Interval tail{segments.back().time.end, range.time.end};
  if (range.precedes_work && (is_only_gpu || survey.is_cut_off(plan.lead)) && tail.length() > 0)
    segments.push_back(edge(tail, segments.back()));
}

/// Decides what counts: all from the end of the first start-up.
void close_plan(Plan& plan, const EventSource& source, const Survey& survey) {
  std::vector<Segment>& segments = plan.segments;
  const std::optional<RunEnd>& end = source.catalog().end;
  const bool is_imported = source.catalog().run.origin != Origin::recording;
  const Nanos lost_until =
      is_imported && !plan.holes.parts().empty() ? plan.holes.parts().back().end : 0;
  if (const Interval tail{segments.back().time.end, std::max(lost_until, end ? end->wall : 0)};
      tail.start >= survey.last_op_end &&
      tail.length() > (is_imported && !end ? 0 : longest_shutdown)) {
    segments.push_back(filler(tail, segments.back()));
  }
  const auto first = std::ranges::find(segments, false, &Segment::is_startup);
  for (Segment& each : std::span{segments.begin(), first}) each.weight = 0;
  plan.counted = {first == segments.end() ? segments.back().time.end : first->time.start,
                  segments.back().time.end};
  // The steps of the report are those that the job names, or else those that take the most time.
  std::map<LoopId, double> times;
  double other_work_ns = 0;
  for (const Segment& each : segments) {
    if (each.loop == no_loop && !each.is_evaluation)
      other_work_ns += each.weight * double(each.work_end - each.time.start);
    if (!each.is_timed) continue;
    const bool is_marked = survey.loops[each.loop].is_marked();
    // Training is what a user counts, unless it is a mere prelude.
    const double interest = is_marked ? 0x1p64 : each.is_evaluation ? least_early_share : 1;
    times[each.loop] += interest * each.weight * each.ns();
  }
  const auto most = std::ranges::max_element(times, {}, [](auto& each) { return each.second; });
  plan.main_loop = most != times.end() && 2 * most->second >= other_work_ns ? most->first : no_loop;
  count_optimizer_steps(plan, source, survey);
  plan.untraced_stalls = untraced_stalls(plan, survey);
}

/// Processes that follow each other each give the GPU their segments. Of those that run side by
/// side, the busiest does.
Plan join_lanes(std::vector<const Plan*> lanes, const Survey& survey) {
  const auto work = [&](const Plan* plan) { return survey.lanes.at(plan->lead).op_ns; };
  std::ranges::stable_sort(lanes, std::greater{}, work);
  Plan gpu{.lead = lanes[0]->lead,
           .extrapolation = lanes[0]->extrapolation,
           .pace_margin = lanes[0]->pace_margin};
  std::vector<Interval> taken;
  std::vector<Interval> holes;
  const Interval leads = survey.lanes.at(gpu.lead).span;
  Interval span = leads;
  for (const Plan* lane : lanes) {
    const Interval own = survey.lanes.at(lane->lead).span;
    span = {std::min(span.start, own.start), std::max(span.end, own.end)};
    const IntervalSet others{taken};
    const Interval time{own.start, lane->segments.back().time.end};
    // A process that only touches the GPU before the job's work does not end the start-up.
    const bool is_minor = work(lane) < least_early_share * work(lanes[0]) &&
                          own.start < leads.start &&
                          own.length() < Nanos(least_early_share * leads.length());
    const bool is_taken = taken.empty() || (!is_minor && 2 * others.overlap(time) < time.length());
    const auto hidden =
        is_taken ? survey.holes.of(lane->lead) : survey.holes.hiding_work_of(lane->lead);
    holes.insert(holes.end(), hidden.begin(), hidden.end());
    if (!is_taken) continue;
    taken.push_back(time);
    gpu.unexplained_ns += lane->unexplained_ns;
    if (!gpu.extrapolation) gpu.extrapolation = lane->extrapolation;
    std::ranges::copy_if(
        lane->segments, std::back_inserter(gpu.segments), [&](const Segment& each) {
          return others.overlap(each.time) == 0 && !others.contains(each.time.start);
        });
  }
  std::ranges::stable_sort(gpu.segments, {}, [](const Segment& each) { return each.time.start; });
  for (const Segment& each : std::exchange(gpu.segments, {})) {
    if (each.time.start > span.start) {
      gpu.segments.push_back(filler({span.start, each.time.start}, each));
      gpu.segments.back().is_startup = each.is_startup || gpu.segments.size() == 1;
    }
    span.start = gpu.segments.emplace_back(each).time.end;
  }
  if (span.length() > 0) gpu.segments.push_back(filler(span, gpu.segments.back()));
  gpu.holes = IntervalSet{std::move(holes)};
  return gpu;
}

}  // namespace

Plans make_plans(const EventSource& source, Survey& survey) {
  Plans plans;
  for (const auto& [lane, unused] : survey.lanes)
    plans.shared[lane] = plan_lane(source, lane, survey);
  weigh_trace_windows(source, survey, plans.shared);
  std::map<GpuId, std::vector<const Plan*>> lanes_on;
  std::vector<bool> showed_work(survey.holes.by_process.size());
  for (auto& [lane, plan] : plans.shared) {
    lanes_on[lane.second].push_back(&plan);
    showed_work[lane.first] = true;
  }
  for (const auto& [gpu, lanes] : lanes_on) {
    const Lane first = lanes[0]->lead;
    Plan& plan = plans.gpus[gpu] = lanes.size() > 1
                                       ? join_lanes(lanes, survey)
                                       : std::move(plans.shared.extract(first).mapped());
    // A process whose records are all lost may have used any GPU.
    std::vector<Interval> holes = plan.holes.parts();
    for (std::size_t id = 0; id < showed_work.size(); ++id) {
      if (!showed_work[id])
        std::ranges::copy(survey.holes.by_process[id], std::back_inserter(holes));
    }
    plan.holes = IntervalSet{std::move(holes)};
    extend_to_range(plan, survey, lanes_on.size() == 1);
    close_plan(plan, source, survey);
  }
  for (auto& [lane, plan] : plans.shared) close_plan(plan, source, survey);
  return plans;
}

}  // namespace gpuwhy

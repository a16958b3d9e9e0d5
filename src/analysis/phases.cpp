#include "analysis/phases.hpp"

#include <numeric>

#include "analysis/segment/queued_work.hpp"
#include "analysis/segment/step_times.hpp"
#include "analysis/windows/untraced_stalls.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t most_phases = 200;
/// Other work that takes less of the run than this is part of the phase before it.
constexpr double least_work_share = 0.01;

struct Part {
  std::string_view kind;
  Interval time;
  LoopId loop = no_loop;
  ProcessId process = 0;
  std::string where;
  double busy_ns = 0;  ///< Of `seen_ns`, which is weighted and without tracing.
  double seen_ns = 0;
  double steps = 0;
};

void append(std::vector<Part>& parts, const Part& next, Nanos shortest = 0,
            Nanos shortest_work = 0) {
  if (shortest > 0 && (next.kind == "work" || next.kind == "untraced"))
    shortest = std::max(shortest, shortest_work);
  if (next.time.length() == 0) {
    const auto own = std::ranges::find(parts.rbegin(), parts.rend(), next.loop, &Part::loop);
    if (next.steps > 0 && own != parts.rend()) own->steps += next.steps;
    return;
  }
  Part* last = parts.empty() ? nullptr : &parts.back();
  const bool continues = last != nullptr && last->kind == next.kind && last->loop == next.loop &&
                         (last->process == next.process || next.loop == no_loop);
  const bool is_minor = last != nullptr && next.time.length() < shortest &&
                        (last->loop != no_loop || last->kind == "work") && next.kind != "shutdown";
  // What a loop does before its first step is part of it.
  if (last != nullptr && last->kind == "work" && next.loop != no_loop &&
      last->time.length() < shortest_work) {
    *last = {next.kind,  last->time,    next.loop,    next.process,
             next.where, last->busy_ns, last->seen_ns};
  } else if (!continues && !is_minor) {
    return parts.push_back(next);
  }
  last->time.end = next.time.end;
  last->busy_ns += next.busy_ns;
  last->seen_ns += next.seen_ns;
  last->steps += last->loop == next.loop ? next.steps : 0;
}

/// Those that no trace window shows, amid training.
void add_untraced_evaluations(const Plan& plan, const Survey& survey, double step_ns,
                              const SweptGpu& swept, std::vector<Part>& parts) {
  const auto traced = std::ranges::find_if(
      plan.segments, [](const Segment& each) { return each.is_evaluation && each.is_timed; });
  Part like{"evaluation"};
  double steps_per_ns = 0;
  if (traced != plan.segments.end()) {
    like = {like.kind, {}, traced->loop, traced->process};
    if (swept.loop_places.contains(like.loop)) like.where = swept.loop_places.at(like.loop);
    steps_per_ns = 1 / (time_steps(plan, like.loop).median_s * second);
  }
  for (const Segment& each : plan.segments) {
    if (!each.is_between_windows || each.loop == no_loop || !survey.loops[each.loop].trains())
      continue;
    for (const Evaluation& one : survey.stalls[each.process].evaluations.during(each.time)) {
      like.time = one.time.within(each.time);
      like.steps = steps_per_ns * double(like.time.length());
      const bool is_whole = like.time == one.time || like.loop != no_loop;
      if (!one.is_thinned && is_whole &&
          one.ns > (like.loop != no_loop ? step_ns : stall_factor * step_ns))
        parts.push_back(like);
    }
  }
}

/// A save stops the GPU only when that has finished what the host had queued.
Interval exposed_time(const EventSource& source, const Plan& plan, const Stall& stall) {
  Interval time = stall.time;
  if (stall.is_traced) {
    time.start = end_of_queued_work(source, plan.lead.first, plan.lead.second, time);
    return time;
  }
  const auto around = std::ranges::partition_point(
      plan.segments, [&](const Segment& each) { return each.time.end < time.end; });
  if (around != plan.segments.end() && around->exposed_stalls > 0)
    time.start = time.end - Nanos(around->exposed_stalls * double(time.length()));
  return time;
}

/// Suspensions, saves, stalls, untraced evaluations and a hang, in order.
std::vector<Part> interruptions(const Plan& plan, const SweptGpu& swept, const Survey& survey,
                                const EventSource& source) {
  const double step_ns =
      plan.main_loop == no_loop ? 0 : time_steps(plan, plan.main_loop).median_s * second;
  std::vector<Part> parts;
  for (const Interval time : survey.holes.suspensions.parts()) parts.push_back({"suspended", time});
  const auto add = [&](IdleCause cause, Interval time, const std::string& where) {
    if (cause == IdleCause::startup || !is_stall(double(time.length()), step_ns)) return;
    parts.push_back(
        {.kind = cause == IdleCause::no_work ? "waiting" : "stall", .time = time, .where = where});
  };
  for (const LongGap& gap : swept.long_gaps) {
    if (gap.cause != IdleCause::checkpoint) add(gap.cause, gap.time, gap.place.where);
  }
  const Stalls& stalls = survey.stalls[plan.lead.first];
  ByCause<std::string> places;
  for (const IdleCause cause : stall_causes)
    places[cause] = stalls.blame[cause].place(source.catalog()).where;
  for (const Stall& stall : stalls.during(plan.counted)) {
    if (stall.count > 1 ||
        (needs_long_pause(stall.cause) && stalls.is_left_to_windows[stall.cause]))
      continue;
    if (stall.cause == IdleCause::checkpoint) {
      parts.push_back({"saving", exposed_time(source, plan, stall)});
    } else if (!stall.is_traced) {
      add(stall.cause, stall.time, places[stall.cause]);
    }
  }
  add_untraced_evaluations(plan, survey, step_ns, swept, parts);
  if (const Interval hang = survey.ending.silence; survey.ending.is_hang()) {
    std::erase_if(parts, [&](const Part& part) { return part.time.end > hang.start + second; });
    parts.push_back({"hang", {std::max(hang.start, swept.span.end), max_time}});
  }
  std::ranges::sort(parts, {}, [](const Part& part) { return part.time.start; });
  return parts;
}

}  // namespace

std::string_view loop_kind(const Plan& plan, const std::vector<Loop>& loops, LoopId loop) {
  if (loops[loop].trains()) return "training";
  // An evaluation runs the forward pass of a training loop.
  LoopId tried = no_loop;
  for (const Segment& each : plan.segments) {
    if (each.loop == no_loop || std::exchange(tried, each.loop) == each.loop) continue;
    if (loops[each.loop].trains() && loops[each.loop].overlap(loops[loop]) >= least_overlap)
      return "evaluation";
  }
  return "steps";
}

std::vector<Phase> find_phases(const PlannedFile& file, GpuId gpu, const SweptGpu& swept,
                               double busy_share) {
  const Plan& plan = file.plans.gpus.at(gpu);
  const Catalog& catalog = file.source.catalog();
  const Interval work{plan.segments[0].time.start, plan.counted.end};
  // An imported trace starts when its profiler did, not when its job did.
  const bool is_whole_job = catalog.run.origin == Origin::recording && catalog.end;
  const Interval run{
      is_whole_job ? std::min(std::max<Nanos>(0, catalog.range.time.start), work.start)
                   : work.start,
      std::max({work.end, file.survey.last_op_end, is_whole_job ? catalog.end->wall : 0})};
  const std::vector<Part> breaks = interruptions(plan, swept, file.survey, file.source);
  auto next_break = breaks.begin();
  std::vector<Part> parts;
  const auto add = [&](Part part) {
    const Nanos end = part.time.end;
    Nanos working = part.time.length();
    for (auto each = next_break; each != breaks.end() && each->time.start < end; ++each)
      working -= each->time.within(part.time).length();
    for (; next_break != breaks.end() && next_break->time.start < end; ++next_break) {
      Part stopped = *next_break;
      stopped.time = stopped.time.within(part.time);
      if (stopped.time.length() == 0) continue;
      part.time.end = stopped.time.start;
      stopped.seen_ns = stopped.kind == "evaluation" ? 0 : double(stopped.time.length());
      part.seen_ns = std::max(part.busy_ns, part.seen_ns - stopped.seen_ns);
      // The steps between trace windows are spread over the time that interruptions leave.
      const double all_steps = part.steps;
      if (working > part.time.length()) part.steps *= double(part.time.length()) / double(working);
      working -= part.time.length();
      append(parts, part);
      append(parts, stopped);
      part = {part.kind, {stopped.time.end, end}, part.loop, part.process, part.where, 0,
              0,         all_steps - part.steps};
      if (next_break->time.end > end) break;
    }
    append(parts, part);
  };

  add({.kind = "startup",
       .time = {run.start, work.start},
       .seen_ns = double(work.start - run.start)});
  std::map<LoopId, std::string_view> kinds{{no_loop, "work"}};
  for (const Segment& each : plan.segments) {
    if (!kinds.contains(each.loop))
      kinds[each.loop] = loop_kind(plan, file.survey.loops, each.loop);
    const double weight = each.is_startup ? 1 : each.weight;
    const double traced = double(each.time.length() - plan.holes.overlap(each.time));
    const ByCause<double> stalled = exposed_stalls(each, file.survey);
    Part part{kinds[each.loop],
              each.time,
              each.loop,
              each.process,
              {},
              weight * busy_share * swept.busy_ns[&each - plan.segments.data()],
              weight * traced * each.pace.value_or(1) +
                  std::reduce(stalled.values.begin(), stalled.values.end()),
              each.steps};
    // The work may have changed at any time between two windows that differ.
    const bool changes = each.is_between_windows && &each != &plan.segments.front() &&
                         &each != &plan.segments.back() && (&each)[-1].loop != (&each)[1].loop &&
                         !(&each)[-1].is_evaluation && !(&each)[1].is_evaluation;
    if (each.is_startup || changes ||
        (each.loop == no_loop && !each.is_between_windows && 10 * traced < each.ns())) {
      part = {.kind = each.is_startup ? "startup" : "untraced",
              .time = each.time,
              .busy_ns = part.busy_ns,
              .seen_ns = part.seen_ns};
    } else if (const auto place = swept.loop_places.find(each.loop);
               each.loop != no_loop && place != swept.loop_places.end()) {
      part.where = place->second;
    }
    add(part);
  }
  // Other GPUs may still be at work.
  add({"work", {work.end, std::max(work.end, file.survey.last_op_end)}});
  const Interval rest{std::max(work.end, file.survey.last_op_end), run.end};
  add({rest.length() > longest_shutdown ? "untraced" : "shutdown", rest});
  // A long end is part of the plan, and its stall lasts only until the process has ended.
  if (is_whole_job && !parts.empty() && parts.back().kind == "work" &&
      parts.back().time.start > file.survey.last_op_end &&
      parts.back().time.length() <= longest_shutdown)
    parts.back().kind = "shutdown";

  const auto minor = Nanos(least_work_share * double(plan.counted.length()));
  for (Nanos shortest = 0;
       shortest <= 1 || (parts.size() > most_phases && shortest < run.length());) {
    for (const Part& part : std::exchange(parts, {})) {
      append(parts, part, shortest, minor);
    }
    shortest = 2 * shortest + 1;
  }
  std::vector<Phase> phases;
  for (const Part& part : parts) {
    Phase& phase = phases.emplace_back(
        Phase{std::string{part.kind},
              to_seconds(part.time.start),
              to_seconds(part.time.end),
              double(part.time.length()) / double(std::max<Nanos>(1, run.length())),
              {},
              {},
              part.where});
    // Trace windows in other phases may stand for nearly all of it.
    if (10 * part.seen_ns > double(part.time.length()) && part.kind != "untraced")
      phase.gpu_utilization = std::min(1.0, part.busy_ns / part.seen_ns);
    if (part.loop != no_loop) phase.steps = std::llround(part.steps);
  }
  return phases;
}

}  // namespace gpuwhy

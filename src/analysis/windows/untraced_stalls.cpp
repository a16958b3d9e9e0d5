#include "analysis/windows/untraced_stalls.hpp"

#include <numeric>

#include "analysis/segment/step_times.hpp"

namespace gpuwhy {
namespace {

bool has_long_pause(const Segment& segment, Nanos limit) {
  return !segment.is_startup && !segment.is_between_windows && !segment.is_evaluation &&
         segment.idle_ns() >= double(limit);
}

/// The steps that the host had queued go on during its stall.
bool is_held_up(const Segment& segment, const Stall& stall) {
  return stall.time.end <= segment.time.end ||
         4 * segment.idle_ns() >= double(stall.time.within(segment.time).length());
}

/// A pause near the limit is found in one place and missed in another. So the limit is the least
/// that few steps reach. Where a usual step comes near it, the windows show such pauses too.
void set_long_pauses_apart(std::vector<Segment>& segments, Stalls& stalls, IdleCause cause) {
  // A loader with this many workers pauses once in so many steps.
  constexpr double most_steps_apart = 16;
  std::vector<double> idle;
  std::vector<double> lengths;
  for (const Segment& each : segments) {
    if (!each.is_timed) continue;
    idle.push_back(each.idle_ns() / each.steps);
    lengths.push_back(each.step_ns());
  }
  const double usual_idle = idle.empty() ? HUGE_VAL : quantile(idle, 0.5);
  const double usual_ns = idle.empty() ? 0 : quantile(lengths, 0.5);
  const auto is_rare = [&](Nanos limit) {
    double pauses = 0;
    double frequent = 0;
    for (Nanos last_end = -max_time; const Stall& each : stalls.list) {
      if (each.cause != cause || each.ns < double(limit)) continue;
      ++pauses;
      const Nanos since = each.time.start - std::exchange(last_end, each.time.end);
      frequent += double(since) < most_steps_apart * usual_ns;
    }
    const auto comes_near = [&](double ns) { return 4 * ns >= double(limit); };
    return !comes_near(usual_idle) &&
           (2 * frequent <= pauses || std::ranges::count_if(idle, comes_near) < 2);
  };
  std::size_t limit = stalls.lacks_shortest_pauses ? 1 : 0;
  while (limit + 1 < long_pause_limits.size() && !is_rare(long_pause_limits[limit])) ++limit;
  stalls.choose_limit(cause, limit);
  if (stalls.blame[cause].empty()) return;
  if (4 * usual_idle >= double(long_pause_limits[1])) {
    stalls.is_left_to_windows[cause] = true;
    return;
  }
  for (Segment& each : segments)
    each.is_rare_stall |= each.steps <= 1 && has_long_pause(each, long_pause_limits[limit]);
}

}  // namespace

void set_stalls_apart(std::vector<Segment>& segments, Stalls& stalls) {
  if (!stalls.is_sampled_between_windows) return;
  for (const IdleCause cause : stall_causes) {
    if (needs_long_pause(cause)) {
      set_long_pauses_apart(segments, stalls, cause);
      continue;
    }
    std::vector<Segment*> stalled;
    double steps = 0;
    double stalled_steps = 0;
    for (Segment& each : segments) {
      if (each.is_startup || each.is_between_windows) continue;
      const bool has_stall = std::ranges::any_of(stalls.during(each.time), [&](const Stall& stall) {
        return stall.is_traced && stall.cause == cause && is_held_up(each, stall);
      });
      if (has_stall) stalled.push_back(&each);
      steps += each.steps;
      stalled_steps += has_stall ? each.steps : 0;
    }
    if (steps > 0 && 2 * stalled_steps <= steps) {
      for (Segment* each : stalled) each->is_rare_stall = true;
    } else if (!stalled.empty()) {
      stalls.is_left_to_windows[cause] = true;
    }
  }
}

ByCause<double> exposed_stalls(const Segment& segment, const Survey& survey) {
  if (segment.exposed_stalls == 0 || segment.is_startup) return {};
  ByCause<double> ns = survey.stalls[segment.process].time_apart_in(segment.time);
  for (double& each : ns.values) each *= segment.exposed_stalls;
  return ns;
}

Profile untraced_stalls(const Plan& plan, const Survey& survey) {
  std::map<ProcessId, ByCause<double>> by_process;
  for (const Segment& each : plan.segments) {
    if (each.exposed_stalls == 0) continue;
    const ByCause<double> ns = exposed_stalls(each, survey);
    for (const IdleCause cause : stall_causes) by_process[each.process][cause] += ns[cause];
  }
  Profile profile;
  for (const auto& [process, ns] : by_process) {
    for (const IdleCause cause : stall_causes) {
      if (ns[cause] == 0) continue;
      profile.ns += ns[cause];
      profile.idle[cause].ns += ns[cause];
      profile.idle[cause].blame.add(survey.stalls[process].blame[cause], ns[cause]);
    }
  }
  const ByCause<double> counts = count_stalls(plan, survey);
  for (const IdleCause cause : stall_causes) {
    Cost& cost = profile.idle[cause];
    if (!needs_long_pause(cause) || cost.ns == 0) continue;
    cost.count = counts[cause];
    const auto has_another = [](const Segment& each) {
      return each.is_rare_stall && has_long_pause(each, long_pause_limits[0]);
    };
    if (cost.count <= 1 && std::ranges::none_of(plan.segments, has_another)) cost.once_ns = cost.ns;
  }
  return profile;
}

double launches_of_saves(const EventSource& source, const Segment& segment, const Survey& survey) {
  // Then the median is none of the two edges.
  constexpr std::size_t least_counts = 5;
  const Stalls& stalls = survey.stalls[segment.process];
  if (stalls.is_left_to_windows[IdleCause::checkpoint]) return 0;
  double all = 0;
  for (const Stall& stall : stalls.during(segment.time)) {
    // One that holds several has steps between them.
    if (stall.cause != IdleCause::checkpoint || stall.count > 1) continue;
    const Interval time = stall.time.within(segment.time);
    // Launches are counted for each 0.1 s, and the counts near a save's edges have steps too.
    std::vector<double> rates;
    for (Cursor rows{source.rows<Hole>(time)}; const Hole* hole = rows.next();) {
      const Nanos ns = hole->end - hole->start;
      if (hole->process == segment.process && ns > 0 && hole->start >= time.start &&
          hole->end <= time.end)
        rates.push_back(double(hole->launches) / double(ns));
    }
    if (rates.size() >= least_counts) all += quantile(rates, 0.5) * double(time.length());
  }
  return all;
}

ByCause<double> count_stalls(const Plan& plan, const Survey& survey) {
  ByCause<double> counts;
  for (const Segment& each : plan.segments) {
    if (each.is_startup) continue;
    for (const Stall& stall : survey.stalls[each.process].during(each.time)) {
      if (each.time.contains(std::midpoint(stall.time.start, stall.time.end)))
        counts[stall.cause] += stall.count;
    }
  }
  for (const ThinnedStalls& part : survey.stalls[plan.lead.first].thinned) {
    for (const IdleCause cause : stall_causes) {
      if (part.ns[cause] > 0) counts[cause] = HUGE_VAL;
    }
  }
  return counts;
}

}  // namespace gpuwhy

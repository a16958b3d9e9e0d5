#include "analysis/segment/marked_pace.hpp"

namespace gpuwhy {

std::optional<MarkedPace> marked_pace(const Plan& plan, const Survey& survey) {
  const MarkedSteps& marked = survey.lanes.at(plan.lead).marked;
  if (marked.source != "mark") return std::nullopt;
  std::vector<Interval> times[3];
  double stalls_s = 0;
  for (const Segment& step : plan.timed_steps()) {
    extend_list(times[0], step.time);
    if (step.is_rare_stall) stalls_s += to_seconds(step.time.length());
  }
  if (survey.holes.windows.contains(plan.lead)) {
    for (const UntracedStretch& stretch : survey.holes.windows.at(plan.lead).between) {
      times[stretch.was_profiled ? 2 : 1].push_back(stretch.time);
    }
  }
  const IntervalSet timed_steps{times[0]};
  const IntervalSet paused{times[1]};
  const IntervalSet profiled{times[2]};

  struct {
    double periods = 0;
    double marks = 0;
    double items = 0;
    double seconds = 0;
  } timed, between;
  double unread_periods = 0;
  for (std::size_t i = 0; i + 1 < marked.starts.size(); ++i) {
    const Interval time{marked.starts[i], marked.starts[i + 1]};
    if (time.length() == 0 || time.start < plan.counted.start) continue;
    const bool is_timed = timed_steps.overlap(time) == time.length();
    if (!is_timed && (paused.overlap(time) == 0 || profiled.overlap(time) > 0)) continue;
    const auto& [from, to] = std::tie(marked.totals[i], marked.totals[i + 1]);
    if (!from || !to) {
      unread_periods += is_timed ? double(marked.stride) : 0;
      continue;
    }
    // Threads that mark at the same moment may arrive out of order, which the sums cancel.
    auto& span = is_timed ? timed : between;
    span.periods += double(marked.stride);
    span.marks += double(std::int64_t(to->steps - from->steps));
    span.items += double(std::int64_t(to->items - from->items));
    span.seconds += to_seconds(time.length() - survey.holes.suspensions.overlap(time));
  }
  if (timed.marks <= 0 || unread_periods * 10 > timed.periods) return std::nullopt;
  if (between.marks <= 0) return MarkedPace{timed.items / timed.periods};
  // A stall within a window counts once over all the marks. Marks with no GPU work between them are
  // one step.
  const double seconds = between.seconds + stalls_s * between.marks / (between.marks + timed.marks);
  const double steps = between.marks * timed.periods / timed.marks;
  return MarkedPace{between.items / steps, seconds / steps};
}

}  // namespace gpuwhy

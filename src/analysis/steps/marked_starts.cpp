#include "analysis/steps/marked_starts.hpp"

#include "analysis/host/host_history.hpp"
#include "analysis/steps/mark_reader.hpp"
#include "analysis/steps/step_openings.hpp"

namespace gpuwhy {
namespace {

/// After a hole, the first operation in the trace may not be the first that followed a mark.
class HiddenTimes {
 public:
  explicit HiddenTimes(const EventSource& source) {
    std::map<std::pair<ProcessId, bool>, std::vector<Interval>> lists;
    for (Cursor holes{source.holes()}; const Hole* hole = holes.next();) {
      lists[{hole->process, hole->is_pause()}].push_back({hole->start, hole->end});
    }
    for (auto& [key, list] : lists) times_[key] = IntervalSet{std::move(list)};
  }

  /// A pause hides what is launched in it, and any other hole what runs in it.
  bool hide_launches(ProcessId process, Interval time) {
    return times_[{process, true}].overlap(time) > 0;
  }
  bool hide_work(ProcessId process, Interval time) {
    return times_[{process, false}].overlap(time) > 0;
  }

 private:
  std::map<std::pair<ProcessId, bool>, IntervalSet> times_;
};

/// The first operation after a mark.
struct Opening {
  StepMark mark;
  Nanos launched = 0;
  Nanos started = 0;
};

/// A mark ends a step. What follows it is a step only if another mark comes, so it is held back.
struct MarkedLane {
  struct Start {
    Nanos time = 0;
    std::optional<StepTotals> totals;
    bool ends_whole_step = false;
  };

  const LaneSurvey* surveyed = nullptr;
  StepOpenings<Opening> openings;
  StepStarts steps{marked_source};
  StepMark last_mark;
  std::optional<Start> held;
  bool has_whole_step = false;

  void confirm() {
    if (!held) return;
    // The step before the first mark counts, but has no known start. An empty step is not timed.
    if (steps.count == 0) steps.add(held->time, held->totals);
    steps.add(held->time, held->totals);
    has_whole_step |= std::exchange(held, std::nullopt)->ends_whole_step;
  }

  void open(const Opening& next, ProcessId process, HiddenTimes& hidden) {
    const bool ends_whole_step =
        held && !hidden.hide_launches(process, {last_mark.time, next.mark.time});
    confirm();
    last_mark = next.mark;
    if (!hidden.hide_launches(process, {next.mark.time, next.launched}) &&
        !hidden.hide_work(process, {next.mark.time, next.started})) {
      held = {next.started, next.mark.totals, ends_whole_step};
    }
  }
};

}  // namespace

void find_marked_starts(const EventSource& source, Survey& survey) {
  HostHistory host{source};
  MarkReader marks{source};
  HiddenTimes hidden{source};
  StickyMap<Lane, MarkedLane> lanes;
  for (const auto& [id, surveyed] : survey.lanes) lanes[id].surveyed = &surveyed;
  const auto opener_of = [&hidden](MarkedLane& lane, ProcessId process) {
    return [&hidden, &lane, process](const Opening& next) { lane.open(next, process, hidden); };
  };
  for (Cursor ops{source.ops()}; const GpuOp* op = ops.next();) {
    const Launch* launch = host.launch_of(*op);
    if (launch == nullptr) continue;
    const StepMark* before = marks.mark_before(op->process, launch->time.start);
    const StepMark mark = before != nullptr ? *before : StepMark{};
    MarkedLane& lane = lanes[lane_of(*op)];
    lane.openings.add(mark.number, lane.surveyed->main_streams.contains(op->stream),
                      {mark, launch->time.start, op->start}, opener_of(lane, op->process));
  }
  for (auto& [id, lane] : lanes) {
    lane.openings.finish(opener_of(lane, id.first));
    const StepMark* last = marks.mark_before(id.first, EventSource::max_time);
    if (last == nullptr) continue;
    if (last->number > lane.last_mark.number) lane.confirm();
    LaneSurvey& surveyed = survey.lanes[id];
    surveyed.is_marked = true;
    if (lane.has_whole_step) surveyed.steps = std::move(lane.steps);
  }
}

}  // namespace gpuwhy

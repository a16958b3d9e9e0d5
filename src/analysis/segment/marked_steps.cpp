#include "analysis/segment/marked_steps.hpp"

#include "analysis/host/host_history.hpp"
#include "analysis/segment/mark_reader.hpp"
#include "analysis/segment/step_openings.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t max_step_starts = 1 << 18;

/// Whether `name` is `wanted`, perhaps followed by the step's number.
bool names_step(std::string_view name, std::string_view wanted) {
  if (!name.starts_with(wanted)) return false;
  name.remove_prefix(wanted.size());
  const std::size_t digits = name.find_first_not_of(" #_-:=.");
  return name.empty() || (digits != std::string_view::npos &&
                          name.find_first_not_of("0123456789", digits) == std::string_view::npos);
}

/// The first operation after a mark.
struct Opening {
  StepMark mark;
  Nanos launched = 0;
  Nanos started = 0;
};

struct MarkedLane {
  StepOpenings<Nanos> range_openings;
  StepOpenings<Opening> mark_openings;
  MarkedSteps by_range;
  std::uint32_t last_step = 0;
  MarkedSteps by_mark{"mark"};
  /// A mark ends a step. What follows it is a step only if another mark comes, so it is held back.
  std::optional<Opening> held;
  StepMark last_mark;
  bool held_ends_whole_step = false;
  bool has_whole_step = false;
  /// A pause in tracing hides what is launched in it, and any other hole what runs in it.
  IntervalSet pauses;
  IntervalSet holes;
  StickyMap<std::uint32_t, Nanos> kernel_ns;
  Nanos most_kernel_ns = 1;

  /// A main stream has had at least half of the kernel time of the busiest.
  bool is_on_main_stream(const GpuOp& op) {
    const Nanos time = kernel_ns[op.stream] += op.kind == OpKind::kernel ? op.end - op.start : 0;
    most_kernel_ns = std::max(most_kernel_ns, time);
    return time >= most_kernel_ns - time;
  }

  void confirm() {
    if (!held) return;
    by_mark.add(held->started, held->mark.totals);
    has_whole_step |= held_ends_whole_step;
    held.reset();
  }

  void open(const Opening& next) {
    const bool ends_whole_step = held && pauses.overlap({last_mark.time, next.mark.time}) == 0;
    confirm();
    held_ends_whole_step = ends_whole_step;
    last_mark = next.mark;
    if (pauses.overlap({next.mark.time, next.launched}) == 0 &&
        holes.overlap({next.mark.time, next.started}) == 0) {
      held = next;
    }
  }
};

}  // namespace

void MarkedSteps::add(Nanos start, const std::optional<StepTotals>& marked) {
  if (count++ % stride != 0) return;
  starts.push_back(start);
  totals.push_back(marked);
  if (starts.size() < max_step_starts) return;
  for (std::size_t i = 0; i < max_step_starts / 2; ++i) {
    std::tie(starts[i], totals[i]) = std::pair{starts[2 * i], totals[2 * i]};
  }
  starts.resize(max_step_starts / 2);
  totals.resize(max_step_starts / 2);
  stride *= 2;
}

std::map<Lane, MarkedSteps> find_marked_steps(const EventSource& source,
                                              const StepOptions& options) {
  const bool is_users = !options.range_name.empty();
  const bool has_marks = !is_users && has_step_marks(source.catalog());
  std::vector<bool> step_names;
  for (const std::string& name : source.catalog().names) {
    step_names.push_back(names_step(name, is_users ? options.range_name : "ProfilerStep"));
  }
  if (!has_marks && std::ranges::count(step_names, true) == 0) return {};

  std::map<std::pair<ProcessId, bool>, std::vector<Interval>> holes;
  for (Cursor rows{source.rows<Hole>()}; const Hole* hole = rows.next();) {
    extend_list(holes[{hole->process, hole->is_pause()}], {hole->start, hole->end});
  }
  HostHistory host{source, {}, all_time, std::move(step_names)};
  MarkReader marks{source};
  StickyMap<Lane, std::optional<MarkedLane>> lanes;
  for (Cursor ops{source.rows<GpuOp>()}; const GpuOp* op = ops.next();) {
    const Launch* launch = host.launch_of(*op);
    if (launch == nullptr) continue;
    std::optional<MarkedLane>& lane = lanes[lane_of(*op)];
    if (!lane) {
      lane.emplace().pauses = IntervalSet{holes[{op->process, true}]};
      lane->holes = IntervalSet{holes[{op->process, false}]};
    }
    const bool is_main = lane->is_on_main_stream(*op);
    lane->range_openings.add(launch->step, is_main, op->start,
                             [&](Nanos start) { lane->by_range.add(start); });
    lane->last_step = std::max(lane->last_step, launch->step);
    if (launch->is_in_step) lane->by_range.end = op->start + 1;
    if (!has_marks) continue;
    const StepMark* before = marks.mark_before(op->process, launch->time.start);
    const StepMark mark = before != nullptr ? *before : StepMark{};
    lane->mark_openings.add(mark.number, is_main, {mark, launch->time.start, op->start},
                            [&](const Opening& next) { lane->open(next); });
  }

  std::map<Lane, MarkedSteps> found;
  for (auto& [id, lane] : lanes) {
    lane->range_openings.finish([&steps = lane->by_range](Nanos start) { steps.add(start); });
    lane->mark_openings.finish([&marked = *lane](const Opening& next) { marked.open(next); });
    const StepMark* last = has_marks ? marks.mark_before(id.first, max_time) : nullptr;
    if (last != nullptr && last->number > lane->last_mark.number) lane->confirm();
    if (lane->held) lane->by_mark.end = lane->held->started;
    if (lane->by_range.count > 0) lane->by_range.source = is_users ? "range" : "profiler-step";
    if (lane->by_range.count > 0) lane->by_range.on_host = host.steps(id.first);
    lane->by_range.all_began = lane->by_range.count > 0 && lane->by_range.count == lane->last_step;
    found[id] = std::move(lane->has_whole_step ? lane->by_mark : lane->by_range);
    found[id].calls_step = last != nullptr;
  }
  return found;
}

}  // namespace gpuwhy

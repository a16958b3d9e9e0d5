#include "recording/import/lost_launches.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "model/call_kind.hpp"
#include "model/interval.hpp"
#include "recording/import/launches.hpp"

namespace gpuwhy::recording {
namespace {

/// When each launch's operations ran.
class LaunchedWork {
 public:
  explicit LaunchedWork(const std::vector<GpuOp>& ops) {
    for (const GpuOp& op : ops) {
      if (op.correlation != 0) ops_.emplace_back(launch_key(op), &op);
    }
    std::sort(ops_.begin(), ops_.end());
  }

  std::optional<Interval> of(const HostCall& call) const {
    const std::uint64_t key = launch_key(call);
    auto op = std::partition_point(ops_.begin(), ops_.end(),
                                   [key](const auto& item) { return item.first < key; });
    if (op == ops_.end() || op->first != key) return std::nullopt;
    Interval time{op->second->start, op->second->end};
    for (; op != ops_.end() && op->first == key; ++op) {
      time.end = std::max(time.end, op->second->end);
    }
    return time;
  }

 private:
  std::vector<std::pair<std::uint64_t, const GpuOp*>> ops_;
};

struct ThreadLaunches {
  std::optional<Nanos> work_end;  ///< Of its last launch that has operations.
  Nanos call_end = 0;
  std::vector<Interval> lost;  ///< The calls since then.
  bool lost_graph = false;
  std::optional<Nanos> synced;  ///< The end of a wait that followed the last of them.
  std::size_t awaited = 0;      ///< Of them, those that any wait followed,
  Nanos awaited_until = 0;      ///< and when it ended.
  Nanos waited_ns = 0;          ///< How long the wait outlasted the known work.

  /// A hole would cost its step and the cause of its gap, which a few short kernels are not worth.
  /// `queued_ns` is how long the next work waited after its launch.
  Hole hole_before(Nanos next_work, Nanos queued_ns, ProcessId process) const {
    constexpr std::size_t least_lost = 4;
    constexpr Nanos longest_latency = 200 * microsecond;
    const Nanos start = std::max(work_end.value_or(-max_time), lost.front().start);
    const Nanos end = std::min(next_work, synced.value_or(next_work));
    const bool is_long = std::min(end - start, synced ? waited_ns : queued_ns) > longest_latency;
    const bool has_length = (lost_graph || lost.size() >= least_lost || is_long) && start < end;
    return {start, has_length ? end : start, lost.size(), process};
  }

  /// At either end of the trace, launches may merely have run outside it. Not so those that were
  /// waited for within it.
  void add_hole_at_edge(ProcessId process, std::vector<Hole>& holes) const {
    if (awaited == 0) return;
    const Nanos start = std::max(work_end.value_or(-max_time), lost.front().start);
    holes.push_back({start, std::max(start, awaited_until), awaited, process});
  }
};

/// Launches that are captured into a graph run nothing.
int change_in_captures(std::string_view name) {
  name = plain_call_name(name);
  if (!name.starts_with("cu") && !name.starts_with("hip")) return 0;
  if (name.find("StreamBeginCapture") != std::string_view::npos) return 1;
  return name.ends_with("StreamEndCapture") ? -1 : 0;
}

}  // namespace

std::vector<Hole> find_lost_launches(const EventTables& tables) {
  const LaunchedWork launched{tables.rows<GpuOp>()};
  std::vector<int> captures(tables.catalog.processes.size());
  std::map<std::pair<ProcessId, ThreadId>, ThreadLaunches> threads;
  std::vector<Hole> holes;
  for (const HostCall& call : tables.rows<HostCall>()) {
    if (call.correlation == 0) continue;
    ThreadLaunches& thread = threads[{call.process, call.thread}];
    const std::optional<Interval> work = launched.of(call);
    if (!work) {
      int& open = captures[call.process];
      if (call.kind == CallKind::other) {
        open = std::max(0, open + change_in_captures(tables.catalog.names[call.name]));
      } else if (open == 0 && launches_kernels(call.kind) && call.end > thread.call_end) {
        // An empty copy or memset leaves no record, so only these calls show a loss.
        thread.lost.push_back({call.start, call.end});
        thread.lost_graph |= call.kind == CallKind::graph_launch;
        thread.synced.reset();
      } else if (call.kind == CallKind::sync && !thread.synced) {
        thread.synced = thread.awaited_until = call.end;
        thread.awaited = thread.lost.size();
        thread.waited_ns = call.end - std::max(call.start, thread.work_end.value_or(call.start));
      }
      continue;
    }
    // Of a runtime call and the driver's call inside it, only one may carry the operation's number.
    std::erase_if(thread.lost, [&](Interval outer) { return outer.end >= call.end; });
    if (!thread.lost.empty() && thread.work_end) {
      holes.push_back(thread.hole_before(work->start, work->start - call.end, call.process));
    } else if (!thread.lost.empty()) {
      thread.add_hole_at_edge(call.process, holes);
    }
    thread = {work->end, call.end};
  }
  for (const auto& [id, thread] : threads) {
    // A trace without any kernels has a note of its own.
    if (thread.work_end) thread.add_hole_at_edge(id.first, holes);
  }
  return holes;
}

}  // namespace gpuwhy::recording

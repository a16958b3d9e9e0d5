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

  /// A hole would cost its step and the cause of its gap, which a few kernels are not worth.
  Hole hole_before(Nanos next_work, ProcessId process) const {
    constexpr std::size_t least_lost = 4;
    const Nanos start = std::max(*work_end, lost.front().start);
    const Nanos end = std::min(next_work, synced.value_or(next_work));
    const bool has_length = (lost_graph || lost.size() >= least_lost) && start < end;
    return {start, has_length ? end : start, lost.size(), process};
  }
};

/// An empty copy or memset leaves no record, so only these calls show a loss.
bool launches_kernels(CallKind kind) {
  return kind == CallKind::launch || kind == CallKind::graph_launch;
}

/// Launches that are captured into a graph run nothing.
int change_in_captures(std::string_view name) {
  name = plain_call_name(name);
  if (!name.starts_with("cu")) return 0;
  if (name.find("StreamBeginCapture") != std::string_view::npos) return 1;
  return name.ends_with("StreamEndCapture") ? -1 : 0;
}

}  // namespace

std::vector<Hole> find_lost_launches(const EventTables& tables) {
  const LaunchedWork launched{tables.ops};
  std::vector<int> captures(tables.catalog.processes.size());
  std::map<std::pair<ProcessId, ThreadId>, ThreadLaunches> threads;
  std::vector<Hole> holes;
  for (const HostCall& call : tables.calls) {
    if (call.correlation == 0) continue;
    ThreadLaunches& thread = threads[{call.process, call.thread}];
    const std::optional<Interval> work = launched.of(call);
    if (!work) {
      int& open = captures[call.process];
      if (call.kind == CallKind::other) {
        open = std::max(0, open + change_in_captures(tables.catalog.names[call.name]));
      } else if (open == 0 && launches_kernels(call.kind) && call.end > thread.call_end) {
        thread.lost.push_back({call.start, call.end});
        thread.lost_graph |= call.kind == CallKind::graph_launch;
        thread.synced.reset();
      } else if (call.kind == CallKind::sync && !thread.synced) {
        thread.synced = call.end;
      }
      continue;
    }
    // Of a runtime call and the driver's call inside it, only one may carry the operation's number.
    std::erase_if(thread.lost, [&](Interval outer) { return outer.end >= call.end; });
    // Launches at either end of the trace merely ran outside it.
    if (!thread.lost.empty() && thread.work_end) {
      holes.push_back(thread.hole_before(work->start, call.process));
    }
    thread = {work->end, call.end};
  }
  return holes;
}

}  // namespace gpuwhy::recording

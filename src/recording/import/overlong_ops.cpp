#include "recording/import/overlong_ops.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "recording/import/event_names.hpp"
#include "recording/import/launches.hpp"

namespace gpuwhy::recording {
namespace {

/// Dependent launches and coarse clocks let neighbours overlap, but by far less than this.
constexpr Nanos max_overlap = millisecond;

/// A choice: a kernel's runs differ too, so a time is doubted only where it is this far off.
constexpr Nanos least_factor = 10;

struct Suspect {
  Nanos ended_by = max_time;
  bool is_proven = false;  ///< Else it merely outlasts the trace.
};
using Suspects = std::map<GpuOp*, Suspect>;

void prove_ended(Suspects& suspects, GpuOp& op, Nanos time) {
  Suspect& suspect = suspects[&op];
  suspect = {std::min(suspect.ended_by, time), true};
}

/// A stream runs one launch after the other. The nodes of one graph may run side by side.
void find_covering_later_launches(std::vector<GpuOp>& ops, Suspects& suspects) {
  struct Later {
    const GpuOp* op = nullptr;
    const GpuOp* of_next_launch = nullptr;
  };
  std::map<std::tuple<ProcessId, GpuId, std::uint32_t>, Later> streams;
  for (std::size_t left = ops.size(); left > 0; --left) {
    GpuOp& op = ops[left - 1];
    if (op.migration != Migration::none) continue;
    Later& later = streams[{op.process, op.gpu, op.stream}];
    const bool is_one_launch = later.op != nullptr && later.op->correlation == op.correlation &&
                               (op.correlation != 0 || op.in_graph);
    if (!is_one_launch) later.of_next_launch = later.op;
    later.op = &op;
    const GpuOp* next = later.of_next_launch;
    if (next != nullptr && next->start > op.start && next->end + max_overlap < op.end) {
      prove_ended(suspects, op, next->start);
    }
  }
}

void find_outlasting_device_syncs(EventTables& tables, Suspects& suspects) {
  std::map<std::uint64_t, const HostCall*> syncs;
  for (const HostCall& call : tables.rows<HostCall>()) {
    if (call.kind == CallKind::sync && waits_for_device(tables.catalog.names[call.name])) {
      syncs[launch_key(call)] = &call;
    }
  }
  if (syncs.empty()) return;
  std::map<ProcessId, std::set<GpuId>> gpus;
  for (const GpuOp& op : tables.rows<GpuOp>()) gpus[op.process].insert(op.gpu);
  for (GpuOp& op : tables.rows<GpuOp>()) {
    // A call does not say which of its process's GPUs it waits for.
    if (op.end - op.start <= max_overlap || op.correlation == 0 || gpus[op.process].size() > 1) {
      continue;
    }
    const auto next = syncs.upper_bound(launch_key(op));
    if (next == syncs.end() || next->second->process != op.process) continue;
    const Nanos end = next->second->end;
    if (end > op.start && end + max_overlap < op.end) prove_ended(suspects, op, end);
  }
}

/// Those that end later than the trace's last call by more than its whole length.
void find_outlasting_trace(EventTables& tables, Suspects& suspects) {
  const std::vector<HostCall>& calls = tables.rows<HostCall>();
  std::vector<GpuOp>& ops = tables.rows<GpuOp>();
  if (calls.empty() || ops.empty()) return;
  const Nanos end = std::max(ops.back().start, std::ranges::max(calls, {}, &HostCall::end).end);
  const Nanos length = end - std::min(ops.front().start, calls.front().start);
  for (GpuOp& op : ops) {
    if (op.end - end > std::max(length, max_overlap)) suspects.try_emplace(&op);
  }
}

auto work_of(const GpuOp& op) { return std::tuple{op.kind, op.name, op.bytes, op.shape.grid}; }

}  // namespace

std::uint64_t shorten_overlong_ops(EventTables& tables, bool has_streams) {
  std::vector<GpuOp>& ops = tables.rows<GpuOp>();
  Suspects suspects;
  if (has_streams) find_covering_later_launches(ops, suspects);
  find_outlasting_device_syncs(tables, suspects);
  find_outlasting_trace(tables, suspects);
  if (suspects.empty()) return 0;

  std::map<decltype(work_of(GpuOp{})), std::vector<Nanos>> other_runs;
  for (const auto& entry : suspects) other_runs[work_of(*entry.first)];
  for (GpuOp& op : ops) {
    const auto runs = other_runs.find(work_of(op));
    if (runs != other_runs.end() && !suspects.contains(&op)) {
      runs->second.push_back(op.end - op.start);
    }
  }
  for (auto& entry : other_runs) std::ranges::sort(entry.second);

  // One or two short runs may be the warm-up of a long one.
  constexpr std::size_t least_runs_without_proof = 3;
  std::uint64_t count = 0;
  for (const auto& [op, suspect] : suspects) {
    const std::vector<Nanos>& runs = other_runs[work_of(*op)];
    if (!suspect.is_proven && runs.size() < least_runs_without_proof) continue;
    const Nanos usual = runs.empty() ? suspect.ended_by - op->start : runs[runs.size() / 2];
    if (op->end - op->start <= least_factor * usual) continue;
    op->end = std::min(op->start + usual, suspect.ended_by);
    ++count;
  }
  return count;
}

}  // namespace gpuwhy::recording

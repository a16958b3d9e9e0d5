#include "recording/import/launches.hpp"

#include <algorithm>
#include <tuple>

namespace gpuwhy::recording {
namespace {

CallKind call_that_launches(const GpuOp& op) {
  if (op.in_graph) return CallKind::graph_launch;
  if (op.kind == OpKind::kernel) return CallKind::launch;
  return op.kind == OpKind::copy ? CallKind::async_copy : CallKind::memset;
}

}  // namespace

void find_launching_processes(EventTables& tables) {
  if (tables.catalog.processes.size() == 1 || tables.calls.empty()) return;
  using Launch = std::tuple<Correlation, Nanos, ProcessId>;
  std::vector<Launch> launches;
  std::vector<std::size_t> call_counts(tables.catalog.processes.size());
  for (const HostCall& call : tables.calls) {
    ++call_counts[call.process];
    if (call.correlation != 0) launches.emplace_back(call.correlation, call.start, call.process);
  }
  std::sort(launches.begin(), launches.end());
  const auto busiest = static_cast<ProcessId>(
      std::max_element(call_counts.begin(), call_counts.end()) - call_counts.begin());

  // Processes reuse each other's numbers, so the last launch before the operation counts.
  for (GpuOp& op : tables.ops) {
    auto launch = std::upper_bound(launches.begin(), launches.end(),
                                   Launch{op.correlation, op.start, UINT16_MAX});
    if (launch != launches.begin() && std::get<0>(launch[-1]) == op.correlation) --launch;
    const bool is_found = launch != launches.end() && std::get<0>(*launch) == op.correlation;
    op.process = is_found ? std::get<2>(*launch) : busiest;
  }
}

void add_overhead_inside_calls(std::span<const HostCall> overhead, std::vector<HostCall>& calls) {
  constexpr std::size_t calls_searched = 256;
  if (overhead.empty()) return;
  const auto earlier = [](const HostCall& a, const HostCall& b) { return a.start < b.start; };
  std::sort(calls.begin(), calls.end(), earlier);
  const auto sorted = static_cast<std::ptrdiff_t>(calls.size());
  for (HostCall record : overhead) {
    auto call = std::upper_bound(calls.begin(), calls.begin() + sorted, record, earlier);
    for (std::size_t left = calls_searched; left > 0 && call != calls.begin(); --left) {
      if ((--call)->end < record.end) continue;
      record.process = call->process;
      record.thread = call->thread;
      calls.push_back(record);
      break;
    }
  }
}

std::optional<Nanos> join_launches(EventTables& tables) {
  using Launched = std::pair<std::uint64_t, GpuOp*>;
  std::vector<Launched> launched;
  for (GpuOp& op : tables.ops) {
    if (op.correlation != 0) launched.emplace_back(launch_key(op), &op);
  }
  std::sort(launched.begin(), launched.end());

  std::optional<Nanos> first_lost;
  for (HostCall& call : tables.calls) {
    const std::uint64_t key = launch_key(call);
    auto op = std::partition_point(launched.begin(), launched.end(),
                                   [key](const Launched& item) { return item.first < key; });
    if (op == launched.end() || op->first != key) {
      if (call.kind == CallKind::launch && !first_lost) first_lost = call.start;
      continue;
    }
    if (call.kind == CallKind::other) call.kind = call_that_launches(*op->second);
    if (call.kind != CallKind::graph_launch || op->second->in_graph) continue;
    for (; op != launched.end() && op->first == key; ++op) op->second->in_graph = true;
  }
  std::erase_if(tables.calls, [](const HostCall& call) { return call.kind == CallKind::other; });
  return first_lost;
}

}  // namespace gpuwhy::recording

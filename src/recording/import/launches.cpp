#include "recording/import/launches.hpp"

#include <algorithm>

namespace gpuwhy::recording {
namespace {

CallKind call_that_launches(const GpuOp& op) {
  if (op.in_graph) return CallKind::graph_launch;
  if (op.kind == OpKind::kernel) return CallKind::launch;
  return op.kind == OpKind::copy ? CallKind::async_copy : CallKind::memset;
}

}  // namespace

CallsByCorrelation::CallsByCorrelation(EventTables& tables) {
  for (HostCall& call : tables.rows<HostCall>()) {
    if (call.correlation != 0) calls_.emplace_back(launch_key(call), &call);
  }
  std::sort(calls_.begin(), calls_.end(), [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : a.second->start < b.second->start;
  });
}

auto CallsByCorrelation::first_from(std::uint64_t key) const -> Calls::const_iterator {
  return std::partition_point(calls_.begin(), calls_.end(),
                              [key](const auto& item) { return item.first < key; });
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
  for (GpuOp& op : tables.rows<GpuOp>()) {
    if (op.correlation != 0) launched.emplace_back(launch_key(op), &op);
  }
  std::sort(launched.begin(), launched.end());

  std::optional<Nanos> first_lost;
  for (HostCall& call : tables.rows<HostCall>()) {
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
  std::erase_if(tables.rows<HostCall>(),
                [](const HostCall& call) { return call.kind == CallKind::other; });
  return first_lost;
}

}  // namespace gpuwhy::recording

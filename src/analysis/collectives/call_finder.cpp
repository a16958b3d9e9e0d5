#include "analysis/collectives/call_finder.hpp"

#include <ranges>

#include "analysis/host/host_history.hpp"
#include "support/kernel_title.hpp"

namespace gpuwhy {
namespace {

/// The host is no further ahead than a stream's queue is deep.
constexpr std::size_t most_calls_ahead = 2048;

}  // namespace

CallFinder::CallFinder(const EventSource& source, const Survey& survey, Nanos from)
    : source_{source}, from_{from}, has_several_gpus_(source.catalog().processes.size()) {
  std::map<ProcessId, double> most_work;
  for (const auto& [lane, seen] : survey.lanes) {
    const auto [most, is_first] = most_work.try_emplace(lane.first, seen.op_ns);
    // A rank often touches other GPUs than its own, briefly.
    if (!is_first && 10 * std::min(most->second, seen.op_ns) >= std::max(most->second, seen.op_ns))
      has_several_gpus_[lane.first] = true;
    most->second = std::max(most->second, seen.op_ns);
  }
}

CollectiveKind CallFinder::kind_of(NameId name) {
  const auto [known, is_new] = kinds_.try_emplace(name);
  if (is_new) known->second = collective_named(kernel_function(source_.catalog().names[name]));
  return known->second;
}

/// The launch that ends a trace window may have no record.
CallFinder::Recent* CallFinder::only_call_left(const GpuOp& op) {
  std::deque<Recent>& calls = recent_[op.process];
  const auto next = std::ranges::upper_bound(calls, op.start, {}, &Recent::start);
  if (next - calls.begin() < 2 || next[-1].has_kernel || !next[-2].has_kernel) return nullptr;
  return kind_of(next[-1].name) == kind_of(op.name) ? &next[-1] : nullptr;
}

CallFinder::Recent* CallFinder::call_of(const GpuOp& op, const Launch* launch) {
  if (!rows_) rows_.emplace(source_.rows<CollectiveCall>({from_, max_time}));
  while (const CollectiveCall* row = rows_->next(op.start + clock_skew)) {
    std::deque<Recent>& calls = recent_[row->process];
    calls.push_back({*row});
    if (calls.size() > most_calls_ahead) calls.pop_front();
  }
  Recent* found = nullptr;
  for (Recent& call : recent_[op.process] | std::views::reverse) {
    if (call.correlation != 0) {
      if (call.start < op.start) break;
      if (call.correlation == op.correlation && call.start == op.start) return &call;
    } else if (op.in_graph || has_several_gpus_[op.process]) {
      // NCCL counts the calls of all a process's GPUs under one communicator.
      break;
    } else if (launch == nullptr) {
      return only_call_left(op);
    } else if (call.thread == launch->thread && call.start <= launch->time.start) {
      if (call.end < launch->time.start) break;
      // Nothing says which kernel of a group is which communicator's.
      if (found != nullptr) return nullptr;
      found = &call;
    }
  }
  return found;
}

CallFinder::Found CallFinder::of(const GpuOp& op, const Launch* launch) {
  Recent* call = call_of(op, launch);
  if (call == nullptr) return {{.kind = kind_of(op.name)}};
  return {{call->communicator, call->communicator == 0 ? call->ranks : 0, kind_of(call->name),
           call->is_part},
          *call,
          std::exchange(call->has_kernel, true)};
}

}  // namespace gpuwhy

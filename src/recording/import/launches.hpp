#pragma once

#include <optional>
#include <span>

#include "model/memory_source.hpp"

namespace gpuwhy::recording {

/// What a call and its operations have in common.
template <class Row>
std::uint64_t launch_key(const Row& row) {
  return std::uint64_t{row.process} << 32 | row.correlation;
}

/// Finds the call that a row's correlation names. The calls must stay where they are.
class CallsByCorrelation {
 public:
  explicit CallsByCorrelation(EventTables& tables);

  /// The outermost call with the row's number, or null.
  HostCall* of(const auto& row) const {
    const auto found = first_from(launch_key(row));
    return found != calls_.end() && found->first == launch_key(row) ? found->second : nullptr;
  }

  /// Its process's last call with a lower number, or null.
  HostCall* before(const auto& row) const {
    const auto next = first_from(launch_key(row));
    const bool is_found = next != calls_.begin() && next[-1].second->process == row.process;
    return is_found ? next[-1].second : nullptr;
  }

 private:
  using Calls = std::vector<std::pair<std::uint64_t, HostCall*>>;

  Calls::const_iterator first_from(std::uint64_t key) const;

  Calls calls_;
};

/// Puts each record of the profiler's overhead on the thread whose call holds it, for formats that
/// name no thread. Records inside no call delayed no thread of the job, and are left out.
void add_overhead_inside_calls(std::span<const HostCall> overhead, std::vector<HostCall>& calls);

/// Completes calls and operations from each other, and drops the calls that a recording would not
/// have. Returns the start of the first kernel launch that has no kernel.
std::optional<Nanos> join_launches(EventTables& tables);

}  // namespace gpuwhy::recording

#pragma once

#include <optional>

#include "model/events.hpp"

namespace gpuwhy {

/// Linux killed a process of the job for lack of memory or, without a `pid`, the job's cgroup is
/// close to its limit. Such a limit may end `run` together with the job.
struct HostKill {
  Nanos start = 0;
  std::uint32_t pid = 0;
  NameId name = 0;
  std::uint64_t bytes = 0;  ///< Resident when it was last seen, or in use in the cgroup.
  /// The job's process that had grown most of late, if any had.
  std::uint32_t grown_pid = 0;
  NameId grown_name = 0;
  std::uint64_t grown_bytes = 0;
  Nanos growth_time = 0;
  std::uint32_t processes = 0;  ///< Of the job.
  std::optional<std::uint64_t> limit_bytes;
  bool is_cgroup_limit = false;  ///< Else it is the machine's memory.

  static constexpr TableNumber table = 22;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.pid);
    column(9, row.name);
    column(10, row.bytes);
    column(11, row.grown_pid);
    column(12, row.grown_name);
    column(13, row.grown_bytes);
    column(14, row.growth_time);
    column(15, row.processes);
    column(16, row.limit_bytes);
    column(17, row.is_cgroup_limit);
  }
  bool operator==(const HostKill&) const = default;
};

}  // namespace gpuwhy

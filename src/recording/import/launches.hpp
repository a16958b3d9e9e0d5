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

/// Gives each operation the process that launched it, for formats that file operations under their
/// GPU. The catalog must have a process.
void find_launching_processes(EventTables& tables);

/// Puts each record of the profiler's overhead on the thread whose call holds it, for formats that
/// name no thread. Records inside no call delayed no thread of the job, and are left out.
void add_overhead_inside_calls(std::span<const HostCall> overhead, std::vector<HostCall>& calls);

/// Completes calls and operations from each other, and drops the calls that a recording would not
/// have. Returns the start of the first kernel launch that has no kernel.
std::optional<Nanos> join_launches(EventTables& tables);

}  // namespace gpuwhy::recording

#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gpuwhy {

/// The tightest limits of this process's cgroup and of those above it, under v1 or v2.
struct CgroupLimits {
  std::optional<double> cpu_cores;
  std::optional<std::uint64_t> memory_bytes;
  /// In the group that has the memory limit, less the file cache that it can give back.
  std::optional<std::uint64_t> memory_used_bytes;
};

/// `root` is the folder that holds proc/ and sys/.
CgroupLimits read_cgroup_limits(const std::string& root = "");

/// The file whose line `oom_kill` counts the processes that Linux has killed for lack of memory: in
/// this process's cgroup where that is told, else on the whole machine.
std::string oom_kill_counter_file(const std::string& root = "");

/// The cores that this process may use, after its affinity and its cgroup's quota.
std::optional<double> usable_cpu_cores(const CgroupLimits& limits = read_cgroup_limits());

}  // namespace gpuwhy

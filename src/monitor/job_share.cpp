#include "monitor/job_share.hpp"

#include <algorithm>

namespace gpuwhy {
namespace {

/// The kernel keeps 15 characters of `nvidia-cuda-mps-server`.
bool is_mps_server(const GpuProcess& process) {
  return process.name.starts_with("nvidia-cuda-mps");
}

std::optional<std::uint64_t> capacity_for_own_processes(const GpuSample& sample) {
  std::optional<std::uint64_t> bytes;
  for (const MigInstance* instance : gpu_instances_of(sample)) {
    const bool is_used = std::ranges::any_of(*sample.processes, [&](const GpuProcess& process) {
      return process.owner == ProcessOwner::own_tree &&
             process.gpu_instance == instance->gpu_instance;
    });
    if (is_used && instance->memory.total_bytes) {
      bytes = bytes.value_or(0) + *instance->memory.total_bytes;
    }
  }
  return bytes ? bytes : sample.memory.capacity();
}

}  // namespace

JobShare JobAttribution::share_in(const GpuSample& sample) {
  if (!sample.processes) {
    saw_unplaced_use_ |= sample.status == GpuStatus::ok;
    return {};
  }
  std::uint32_t own = 0;
  std::uint32_t others = 0;
  std::uint64_t own_bytes = 0;
  std::uint64_t listed_bytes = 0;
  bool own_bytes_known = true;
  bool all_resolved = true;
  for (const GpuProcess& process : *sample.processes) {
    listed_bytes += process.memory_bytes.value_or(0);
    all_resolved &= process.owner != ProcessOwner::unresolved;
    others += process.owner == ProcessOwner::other && !is_mps_server(process) ? 1 : 0;
    if (process.owner != ProcessOwner::own_tree) continue;
    ++own;
    own_bytes += process.memory_bytes.value_or(0);
    own_bytes_known &= process.memory_bytes.has_value();
  }
  found_own_process_ |= own > 0;

  // A driver may hide the processes outside a container, but not their memory.
  constexpr std::uint64_t less_than_a_context = 128 << 20;
  const bool hides_some =
      !host_pids_ && sample.memory.used_bytes.value_or(0) > listed_bytes + less_than_a_context;
  // In a container, finding none of our own means nothing until one has been found. On the host,
  // once one has, a pid that cannot be found is merely dead or hidden.
  const bool pids_match =
      host_pids_ ? all_resolved || found_own_process_ : all_resolved && found_own_process_;
  if (!pids_match) {
    saw_unplaced_use_ |= !all_resolved || hides_some;
    return {};
  }
  JobShare share{.processes = own};
  if (own_bytes_known) share.memory_bytes = own_bytes;
  if (own_bytes_known && own > 0) share.capacity_bytes = capacity_for_own_processes(sample);
  if (others > 0 || (all_resolved && !hides_some)) share.other_processes = others;
  return share;
}

}  // namespace gpuwhy

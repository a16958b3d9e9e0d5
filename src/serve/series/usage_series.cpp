#include <algorithm>

#include "serve/gpu_parts.hpp"
#include "serve/series/series.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t most_workloads_per_part = 32;
constexpr std::size_t short_container_id_length = 12;

struct WorkloadUse {
  std::size_t processes = 0;
  Page::Value memory_bytes;
  Page::Value utilization;

  void add(const WorkloadUse& more) {
    processes += more.processes;
    if (more.memory_bytes) memory_bytes = memory_bytes.value_or(0) + *more.memory_bytes;
    if (more.utilization) utilization = utilization.value_or(0) + *more.utilization;
  }
};

Labels with_workload(const Labels& labels, const Workload& workload) {
  return labels.with("user", workload.user)
      .with("slurm_job", workload.slurm_job)
      .with("container_id", workload.container_id)
      .with("pod_uid", workload.pod_uid)
      .with("namespace", workload.pod_namespace)
      .with("pod", workload.pod)
      .with("container", workload.container);
}

/// Kubelet does not say which processes are a container's, so its names are given only where one
/// container holds the device and one container uses it.
const Workload* sole_pod_of(const GpuPart& part) {
  std::set<std::string_view> containers;
  for (const GpuProcess* process : part.processes) {
    if (!process->workload.pod_uid.empty()) containers.insert(process->workload.container_id);
  }
  return containers.size() == 1 && part.holders.size() == 1 ? &*part.holders.begin() : nullptr;
}

/// Those with the most memory first.
std::vector<std::pair<Workload, WorkloadUse>> use_by_workload(const GpuPart& part) {
  const Workload* pod = sole_pod_of(part);
  std::map<Workload, WorkloadUse> sums;
  for (const GpuProcess* process : part.processes) {
    Workload workload = process->workload;
    workload.container_id = workload.container_id.substr(0, short_container_id_length);
    if (pod != nullptr && !workload.pod_uid.empty() && workload.pod.empty()) {
      workload.pod_namespace = pod->pod_namespace;
      workload.pod = pod->pod;
      workload.container = pod->container;
    }
    sums[workload].add({1, process->memory_bytes, process->utilization});
  }
  std::vector<std::pair<Workload, WorkloadUse>> uses{sums.begin(), sums.end()};
  std::stable_sort(uses.begin(), uses.end(), [](const auto& a, const auto& b) {
    return a.second.memory_bytes > b.second.memory_bytes;
  });
  return uses;
}

void add_workloads(Page& page, const Labels& labels, const GpuPart& part) {
  const auto add = [&](const Labels& whose, const WorkloadUse& use) {
    page.gauge("gpuwhy_workload_processes", "Its processes on the GPU.", whose, use.processes);
    page.gauge("gpuwhy_workload_memory_bytes", "Its GPU memory.", whose, use.memory_bytes);
    page.gauge("gpuwhy_workload_utilization_ratio", "Share of time with its kernels running.",
               whose, use.utilization);
  };
  WorkloadUse rest;
  std::size_t count = 0;
  for (const auto& [workload, use] : use_by_workload(part)) {
    if (++count <= most_workloads_per_part) {
      add(with_workload(labels, workload), use);
    } else {
      rest.add(use);
    }
  }
  if (rest.processes > 0) add(labels.with("overflow", "true"), rest);

  count = 0;
  for (const Workload& holder : part.holders) {
    if (++count > most_workloads_per_part) break;
    page.gauge("gpuwhy_gpu_allocation_info", "1 for each container or job that was given the GPU.",
               with_workload(labels, holder), 1);
  }
}

void add_holding(Page& page, const Labels& labels, const Holding& holding,
                 std::chrono::seconds idle_after) {
  if (!holding.idle_s) return;
  page.gauge("gpuwhy_gpu_held_idle_seconds", "How long the GPU has been held without work.", labels,
             holding.idle_s);
  page.gauge("gpuwhy_gpu_held_idle", "1 once the GPU has been held without work for too long.",
             labels, holding.idle_since && *holding.idle_s >= idle_after.count());
}

}  // namespace

void add_usage_series(Page& page, const MachineState& machine, std::chrono::seconds idle_after) {
  for (const auto& [source, problem] : machine.allocation_problems) {
    page.gauge("gpuwhy_allocation_source_up", "1 if kubelet, or Slurm's folder, could be read.",
               Labels{}.with("source", source), problem.empty());
  }
  for (const GpuSample& gpu : machine.devices.gpus) {
    const std::map<std::string, Holding>& holdings = machine.history_of(gpu).holdings;
    for (const GpuPart& part : parts_of(gpu, machine.allocations)) {
      const Labels labels = gpu_labels(gpu.identity).with("gpu_instance", part.instance_id());
      add_workloads(page, labels, part);
      if (gpu.status != GpuStatus::ok) continue;
      if (gpu.processes || !part.holders.empty()) {
        page.gauge("gpuwhy_gpu_held", "1 if the GPU has a process, or is allocated.", labels,
                   !part.processes.empty() || !part.holders.empty());
      }
      const auto holding = holdings.find(part.instance_id());
      if (holding != holdings.end()) add_holding(page, labels, holding->second, idle_after);
    }
  }
}

}  // namespace gpuwhy

#include "serve/series/series.hpp"

namespace gpuwhy {

void add_triton_series(Page& page, const MachineState& machine) {
  for (const GpuSample& gpu : machine.devices.gpus) {
    if (gpu.status != GpuStatus::ok || gpu.identity.uuid.empty()) continue;
    // perf_analyzer does not find a sample that has any other label.
    const Labels labels = Labels{}.with("gpu_uuid", gpu.identity.uuid);
    page.gauge("nv_gpu_utilization", "Share of time with a kernel running, 0 to 1.", labels,
               gpu.utilization);
    page.gauge("nv_gpu_memory_total_bytes", "The GPU's memory.", labels, gpu.memory.total_bytes);
    page.gauge("nv_gpu_memory_used_bytes", "GPU memory in use.", labels, gpu.memory.used_bytes);
    page.gauge("nv_gpu_power_usage", "Power drawn, in watts.", labels, gpu.power_w);
    page.gauge("nv_gpu_power_limit", "The power limit, in watts.", labels, gpu.power_limit_w);
    page.counter("nv_energy_consumption", "Joules used since the exporter started.", labels,
                 gpu.energy.counter_j ? machine.history_of(gpu).energy_j : std::nullopt);
  }
  if (const std::optional<HostSample>& host = machine.host) {
    page.gauge("nv_cpu_utilization", "Busy share of all cores, 0 to 1.", {}, host->cpu_utilization);
    page.gauge("nv_cpu_memory_total_bytes", "The host's memory.", {}, host->memory_total_bytes);
    page.gauge("nv_cpu_memory_used_bytes", "Host memory in use.", {}, host->memory_used_bytes);
  }
}

}  // namespace gpuwhy

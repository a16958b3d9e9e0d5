#include "serve/gpu_parts.hpp"
#include "serve/series/series.hpp"

namespace gpuwhy {
namespace {

void add_gpu_status(Page& page, const Labels& labels, const GpuSample& gpu,
                    const MachineState& machine) {
  const GpuIdentity& identity = gpu.identity;
  const GpuHistory& history = machine.history_of(gpu);
  page.gauge("gpuwhy_gpu_info", "1 for every GPU, whatever its state.",
             labels.with("model", identity.model)
                 .with("bus_id", identity.bus_id)
                 .with("minor", identity.minor_number ? std::to_string(*identity.minor_number) : "")
                 .with("hostname", machine.hostname),
             1);
  page.gauge("gpuwhy_gpu_up", "1 if the driver answers for the GPU.", labels,
             gpu.status == GpuStatus::ok);
  if (gpu.status != GpuStatus::ok) {
    page.gauge("gpuwhy_gpu_down_reason", "1 while the GPU is lost, unresponsive or denied.",
               labels.with("reason", name_of(gpu.status)), 1);
  }
  if (const auto time = gpu.status == GpuStatus::ok ? gpu.time : history.last_good_sample) {
    page.gauge("gpuwhy_gpu_sample_age_seconds", "Time since the GPU's last good sample.", labels,
               std::chrono::duration<double>{machine.devices.time - *time}.count());
  }
  page.counter("gpuwhy_gpu_rejected_readings_total", "Impossible values from the driver.", labels,
               gpu.rejected_readings);
  page.gauge("gpuwhy_gpu_xid_watch_up", "1 if the driver passes Xid errors on.", labels,
             gpu.status == GpuStatus::ok && gpu.xids);
  for (const auto& [code, xid] : history.xids) {
    const Labels coded = labels.with("code", std::to_string(code));
    page.counter("gpuwhy_gpu_xid_errors_total", "Xid errors since the exporter started.", coded,
                 xid.count);
    page.gauge("gpuwhy_gpu_xid_last_timestamp_seconds", "When this Xid error was last seen.", coded,
               xid.last_unix_s);
  }
}

void add_throttling(Page& page, const Labels& labels, std::uint32_t reasons) {
  constexpr std::pair<std::uint32_t, std::string_view> names[] = {
      {throttle::power_cap, "power_cap"},
      {throttle::thermal, "thermal"},
      {throttle::power_brake, "power_brake"},
      {throttle::hardware_slowdown, "hardware_slowdown"},
      {throttle::clock_setting, "clock_setting"},
      {throttle::sync_boost, "sync_boost"},
      {throttle::board_limit, "board_limit"},
      {throttle::reliability, "reliability"},
      {throttle::other, "other"}};
  for (const auto& [bit, name] : names) {
    page.gauge("gpuwhy_gpu_throttled", "1 while this reason holds the clocks down.",
               labels.with("reason", name), (reasons & bit) != 0);
  }
}

void add_gpu_readings(Page& page, const Labels& labels, const GpuSample& gpu,
                      const GpuHistory& history) {
  page.gauge("gpuwhy_gpu_utilization_ratio", "Share of time with a kernel running.", labels,
             gpu.utilization);
  page.gauge("gpuwhy_gpu_memory_used_bytes", "Memory in use.", labels, gpu.memory.used_bytes);
  page.gauge("gpuwhy_gpu_memory_total_bytes", "The GPU's memory.", labels, gpu.memory.total_bytes);
  page.gauge("gpuwhy_gpu_memory_reserved_bytes", "Memory that the driver keeps.", labels,
             gpu.memory.reserved_bytes);
  page.gauge("gpuwhy_gpu_memory_shared_pool_bytes", "The host's memory, where the GPU has none.",
             labels, gpu.memory.shared_pool_bytes);
  page.gauge("gpuwhy_gpu_power_watts", "Power drawn.", labels, gpu.power_w);
  page.gauge("gpuwhy_gpu_power_limit_watts", "The power limit.", labels, gpu.power_limit_w);
  page.counter("gpuwhy_gpu_energy_joules_total", "Energy used since the exporter started.",
               labels.with("scope", gpu.energy.covers_module ? "module" : "gpu"),
               gpu.energy.counter_j ? history.energy_j : std::nullopt);
  page.gauge("gpuwhy_gpu_temperature_celsius", "The GPU's temperature.", labels, gpu.temperature_c);
  page.gauge("gpuwhy_gpu_sm_clock_hertz", "The SMs' clock.", labels, scaled(gpu.sm_clock_mhz, 1e6));
  if (gpu.throttle_reasons) add_throttling(page, labels, *gpu.throttle_reasons);
  for (const auto& [kind, count] :
       {std::pair{"corrected", gpu.ecc_corrected}, std::pair{"uncorrected", gpu.ecc_uncorrected}}) {
    page.counter("gpuwhy_gpu_ecc_errors_total", "Memory errors since the driver was loaded.",
                 labels.with("kind", kind), count);
  }
}

void add_activity(Page& page, const Labels& labels, const GpuActivity& means) {
  page.gauge("gpuwhy_gpu_sm_active_ratio", "Share of SMs at work.", labels, means.sm_active);
  page.gauge("gpuwhy_gpu_sm_occupancy_ratio", "Share of the SMs' room for warps in use.", labels,
             means.sm_occupancy);
  page.gauge("gpuwhy_gpu_tensor_active_ratio", "Share of cycles with tensor cores at work.", labels,
             means.tensor_active);
  page.gauge("gpuwhy_gpu_dram_active_ratio", "Share of the memory's bandwidth in use.", labels,
             means.dram_active);
  const auto add_link = [&](const char* link, const char* direction, Page::Value rate) {
    page.gauge("gpuwhy_gpu_link_bytes_per_second", "Traffic over PCIe and NVLink.",
               labels.with("link", link).with("direction", direction), rate);
  };
  add_link("pcie", "rx", means.pcie_rx_bytes_per_s);
  add_link("pcie", "tx", means.pcie_tx_bytes_per_s);
  add_link("nvlink", "rx", means.nvlink_rx_bytes_per_s);
  add_link("nvlink", "tx", means.nvlink_tx_bytes_per_s);
}

void add_parts(Page& page, const Labels& whole, const GpuSample& gpu) {
  for (const GpuPart& part : parts_of(gpu, {})) {
    const Labels labels = whole.with("gpu_instance", part.instance_id());
    add_activity(page, labels, part.activity->means);
    if (part.instance == nullptr) continue;
    page.gauge("gpuwhy_mig_instance_info", "1 for each MIG GPU instance.",
               labels.with("profile", part.profile()).with("mig_uuid", part.instance->uuid), 1);
    page.gauge("gpuwhy_mig_memory_used_bytes", "The instance's memory in use.", labels,
               part.memory->used_bytes);
    page.gauge("gpuwhy_mig_memory_total_bytes", "The instance's memory.", labels,
               part.memory->total_bytes);
  }
}

}  // namespace

void add_device_series(Page& page, const MachineState& machine) {
  const DriverState& driver = machine.devices.driver;
  page.gauge("gpuwhy_build_info", "1, with the versions of gpuwhy and the driver.",
             Labels{}.with("version", GPUWHY_VERSION).with("driver_version", driver.version), 1);
  if (driver.status != DriverStatus::off) {
    page.gauge("gpuwhy_driver_up", "1 if the NVIDIA driver has started.", {},
               driver.status == DriverStatus::ok);
  }
  for (const GpuSample& gpu : machine.devices.gpus) {
    const Labels labels = gpu_labels(gpu.identity);
    add_gpu_status(page, labels, gpu, machine);
    add_gpu_readings(page, labels, gpu, machine.history_of(gpu));
    add_parts(page, labels, gpu);
  }
  if (const std::optional<HostSample>& host = machine.host) {
    page.gauge("gpuwhy_host_cpu_utilization_ratio", "Busy share of all cores.", {},
               host->cpu_utilization);
    page.gauge("gpuwhy_host_memory_used_bytes", "Host memory in use.", {}, host->memory_used_bytes);
    page.gauge("gpuwhy_host_memory_total_bytes", "The host's memory.", {},
               host->memory_total_bytes);
  }
}

}  // namespace gpuwhy

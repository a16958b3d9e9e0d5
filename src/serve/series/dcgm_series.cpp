#include <fmt/format.h>

#include <cmath>

#include "model/xid.hpp"
#include "monitor/gpu/bus_id.hpp"
#include "serve/gpu_parts.hpp"
#include "serve/series/series.hpp"

namespace gpuwhy {
namespace {

/// In NVML's spelling, which dcgm-exporter passes on.
std::string long_bus_id(const std::string& text) {
  const std::optional<BusId> id = BusId::parse(text);
  if (!id) return {};
  return fmt::format("{:08X}:{:02X}:{:02X}.{:X}", id->domain, id->bus, id->device, id->function);
}

Labels dcgm_labels(const GpuIdentity& gpu, const MachineState& machine) {
  return Labels{}
      .with("gpu", std::to_string(gpu.index))
      .with("UUID", gpu.uuid)
      .with("pci_bus_id", long_bus_id(gpu.bus_id))
      // It looks like the device file's name, but dcgm-exporter puts the index in it.
      .with("device", fmt::format("nvidia{}", gpu.index))
      .with("modelName", gpu.model)
      // dcgm-exporter changed this label's case in 2026, and dashboards of both kinds are in use.
      .with("Hostname", machine.hostname)
      .with("hostname", machine.hostname)
      .with("DCGM_FI_DRIVER_VERSION", machine.devices.driver.version);
}

/// A shared device names nobody: to repeat its totals for each holder would multiply them.
Labels with_sole_holder(const Labels& labels, const GpuPart& part) {
  if (part.holders.size() != 1) return labels;
  const Workload& holder = *part.holders.begin();
  return labels.with("container", holder.container)
      .with("namespace", holder.pod_namespace)
      .with("pod", holder.pod)
      .with("hpc_job", holder.slurm_job);
}

void add_dcgm_device(Page& page, const Labels& labels, const GpuSample& gpu) {
  const GpuDetails& details = gpu.details;
  page.gauge("DCGM_FI_DEV_SM_CLOCK", "SM clock, in MHz.", labels, gpu.sm_clock_mhz);
  page.gauge("DCGM_FI_DEV_MEM_CLOCK", "Memory clock, in MHz.", labels, gpu.memory_clock_mhz);
  page.gauge("DCGM_FI_DEV_GPU_TEMP", "The GPU's temperature, in C.", labels, gpu.temperature_c);
  page.gauge("DCGM_FI_DEV_MEMORY_TEMP", "The memory's temperature, in C.", labels,
             details.memory_temperature_c);
  page.gauge("DCGM_FI_DEV_POWER_USAGE", "Power drawn, in W.", labels, gpu.power_w);
  page.counter("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", "mJ used since the driver was loaded.",
               labels, gpu.energy.counter_j ? std::round(*gpu.energy.counter_j * 1e3) : NAN);
  page.counter("DCGM_FI_DEV_PCIE_REPLAY_COUNTER", "PCIe retries.", labels, details.pcie_replays);
  page.gauge("DCGM_FI_DEV_GPU_UTIL", "Percent of time with a kernel running.", labels,
             scaled(gpu.utilization, 100));
  page.gauge("DCGM_FI_DEV_MEM_COPY_UTIL", "Percent of time with memory being accessed.", labels,
             scaled(gpu.memory_utilization, 100));
  page.gauge("DCGM_FI_DEV_ENC_UTIL", "Use of the video encoder, in percent.", labels,
             scaled(details.encoder_utilization, 100));
  page.gauge("DCGM_FI_DEV_DEC_UTIL", "Use of the video decoder, in percent.", labels,
             scaled(details.decoder_utilization, 100));
  page.gauge("DCGM_FI_DEV_VGPU_LICENSE_STATUS", "1 with a vGPU licence.", labels,
             details.vgpu_licensed);
  page.counter("DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS", "Rows remapped for uncorrectable errors.",
               labels, details.uncorrectable_remapped_rows);
  page.counter("DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS", "Rows remapped for correctable errors.",
               labels, details.correctable_remapped_rows);
  page.gauge("DCGM_FI_DEV_ROW_REMAP_FAILURE", "1 if a row could not be remapped.", labels,
             details.row_remap_failed);
}

void add_dcgm_part(Page& page, const Labels& labels, const GpuPart& part) {
  const auto mebibytes = [](std::optional<std::uint64_t> bytes) {
    return bytes ? Page::Value{*bytes >> 20} : std::nullopt;
  };
  const GpuMemory& memory = *part.memory;
  const std::uint64_t taken = memory.used_bytes.value_or(0) + memory.reserved_bytes.value_or(0);
  if (memory.used_bytes && memory.total_bytes >= taken) {
    page.gauge("DCGM_FI_DEV_FB_FREE", "Free memory, in MiB.", labels,
               mebibytes(*memory.total_bytes - taken));
  }
  page.gauge("DCGM_FI_DEV_FB_USED", "Memory in use, in MiB.", labels, mebibytes(memory.used_bytes));
  page.gauge("DCGM_FI_DEV_FB_RESERVED", "Memory that the driver keeps, in MiB.", labels,
             mebibytes(memory.reserved_bytes));
  const GpuActivity& means = part.activity->means;
  page.gauge("DCGM_FI_PROF_GR_ENGINE_ACTIVE", "Share of time with graphics or compute work.",
             labels, part.activity->engine_active);
  page.gauge("DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", "Share of cycles with tensor cores at work.",
             labels, means.tensor_active);
  page.gauge("DCGM_FI_PROF_DRAM_ACTIVE", "Share of the memory's bandwidth in use.", labels,
             means.dram_active);
  page.gauge("DCGM_FI_PROF_PCIE_TX_BYTES", "Bytes a second sent over PCIe.", labels,
             means.pcie_tx_bytes_per_s);
  page.gauge("DCGM_FI_PROF_PCIE_RX_BYTES", "Bytes a second received over PCIe.", labels,
             means.pcie_rx_bytes_per_s);
}

}  // namespace

void add_dcgm_series(Page& page, const MachineState& machine) {
  for (const GpuSample& gpu : machine.devices.gpus) {
    const std::vector<GpuPart> parts = parts_of(gpu, machine.allocations);
    const Labels identity = dcgm_labels(gpu.identity, machine);
    const Labels labels = gpu.mig_enabled ? identity : with_sole_holder(identity, parts.front());
    add_dcgm_device(page, labels, gpu);
    if (const std::optional<std::uint32_t> xid = machine.history_of(gpu).last_xid;
        xid || gpu.xids) {
      const std::uint32_t code = xid.value_or(0);
      page.gauge(
          "DCGM_FI_DEV_XID_ERRORS", "The last Xid error's code.",
          labels.with("err_code", std::to_string(code)).with("err_msg", describe_xid(code).meaning),
          code);
    }
    for (const GpuPart& part : parts) {
      const Labels instance =
          identity.with("GPU_I_PROFILE", part.profile()).with("GPU_I_ID", part.instance_id());
      add_dcgm_part(page, with_sole_holder(instance, part), part);
    }
  }
}

}  // namespace gpuwhy

#pragma once

#include <chrono>

#include "serve/machine_state.hpp"
#include "serve/series/page.hpp"

namespace gpuwhy {

/// Triton's nine nv_* series.
void add_triton_series(Page& page, const MachineState& machine);

/// dcgm-exporter's default series, as far as NVML supplies them.
void add_dcgm_series(Page& page, const MachineState& machine);

/// gpuwhy's own, on the state of the driver, each GPU and the host.
void add_device_series(Page& page, const MachineState& machine);

/// gpuwhy's own, on who holds and uses each GPU.
void add_usage_series(Page& page, const MachineState& machine, std::chrono::seconds idle_after);

/// What names a GPU in gpuwhy's own series.
inline Labels gpu_labels(const GpuIdentity& gpu) {
  return Labels{}.with("gpu", std::to_string(gpu.index)).with("uuid", gpu.uuid);
}

}  // namespace gpuwhy

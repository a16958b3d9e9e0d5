#pragma once

#include "model/readings.hpp"
#include "render/json_writer.hpp"

namespace gpuwhy {

/// Adds GPM's figures to the object that is open.
inline void write_activity(JsonWriter& json, const GpuActivity& activity) {
  json.field("sm_active", activity.sm_active);
  json.field("sm_occupancy", activity.sm_occupancy);
  json.field("tensor_active", activity.tensor_active);
  json.field("fp64_active", activity.fp64_active);
  json.field("fp32_active", activity.fp32_active);
  json.field("fp16_active", activity.fp16_active);
  json.field("dram_active", activity.dram_active);
  json.field("pcie_rx_bytes_per_s", activity.pcie_rx_bytes_per_s);
  json.field("pcie_tx_bytes_per_s", activity.pcie_tx_bytes_per_s);
  json.field("nvlink_rx_bytes_per_s", activity.nvlink_rx_bytes_per_s);
  json.field("nvlink_tx_bytes_per_s", activity.nvlink_tx_bytes_per_s);
}

}  // namespace gpuwhy

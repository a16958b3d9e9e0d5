#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "model/events.hpp"

namespace gpuwhy {

/// What GPU performance monitoring (GPM) counted, as means over a window. Shares run 0 to 1.
struct GpuActivity {
  std::optional<double> sm_active;
  std::optional<double> sm_occupancy;
  std::optional<double> tensor_active;
  std::optional<double> fp64_active;
  std::optional<double> fp32_active;
  std::optional<double> fp16_active;
  std::optional<double> dram_active;
  std::optional<double> pcie_rx_bytes_per_s;
  std::optional<double> pcie_tx_bytes_per_s;
  std::optional<double> nvlink_rx_bytes_per_s;
  std::optional<double> nvlink_tx_bytes_per_s;

  bool operator==(const GpuActivity&) const = default;

  static void fields(auto& self, auto& field) {
    field("sm_active", self.sm_active, {.most = 1});
    field("sm_occupancy", self.sm_occupancy, {.most = 1});
    field("tensor_active", self.tensor_active, {.most = 1});
    field("fp64_active", self.fp64_active, {.most = 1});
    field("fp32_active", self.fp32_active, {.most = 1});
    field("fp16_active", self.fp16_active, {.most = 1});
    field("dram_active", self.dram_active, {.most = 1});
    field("pcie_rx_bytes_per_s", self.pcie_rx_bytes_per_s);
    field("pcie_tx_bytes_per_s", self.pcie_tx_bytes_per_s);
    field("nvlink_rx_bytes_per_s", self.nvlink_rx_bytes_per_s);
    field("nvlink_tx_bytes_per_s", self.nvlink_tx_bytes_per_s);
  }
};

/// Why clocks are held down, as bits of a mask. The values are stored in recordings.
namespace throttle {
constexpr std::uint32_t power_cap = 1U << 0;
constexpr std::uint32_t thermal = 1U << 1;
constexpr std::uint32_t power_brake = 1U << 2;
constexpr std::uint32_t hardware_slowdown = 1U << 3;
constexpr std::uint32_t clock_setting = 1U << 4;
constexpr std::uint32_t sync_boost = 1U << 5;
constexpr std::uint32_t board_limit = 1U << 6;
constexpr std::uint32_t reliability = 1U << 7;
constexpr std::uint32_t other = 1U << 8;  ///< A reason that is newer than our nvml.h.
}  // namespace throttle

/// One GPU's counters at one moment of a run.
struct GpuReading {
  Nanos start = 0;
  GpuId gpu = 0;
  std::optional<double> utilization;
  Nanos activity_window = 0;  ///< `activity` covers this long before `start`; 0 without any.
  GpuActivity activity;
  std::optional<double> power_w;
  std::optional<double> power_limit_w;
  std::optional<double> energy_j;  ///< Since the run's first reading.
  std::optional<double> temperature_c;
  std::optional<double> sm_clock_mhz;
  std::optional<std::uint32_t> throttle_reasons;
  std::optional<std::uint64_t> memory_used_bytes;  ///< By all processes.
  /// These three are absent where NVML's processes cannot be matched with the job's.
  std::optional<std::uint64_t> job_memory_bytes;
  std::optional<std::uint32_t> job_processes;
  std::optional<std::uint32_t> other_processes;
  std::optional<std::uint32_t> xid;  ///< The gravest error since the reading before.

  static constexpr TableNumber table = 7;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.gpu);
    column(9, row.utilization);
    column(10, row.activity_window);
    column(11, row.activity.sm_active);
    column(12, row.activity.sm_occupancy);
    column(13, row.activity.tensor_active);
    column(14, row.activity.fp64_active);
    column(15, row.activity.fp32_active);
    column(16, row.activity.fp16_active);
    column(17, row.activity.dram_active);
    column(18, row.activity.pcie_rx_bytes_per_s);
    column(19, row.activity.pcie_tx_bytes_per_s);
    column(20, row.activity.nvlink_rx_bytes_per_s);
    column(21, row.activity.nvlink_tx_bytes_per_s);
    column(22, row.power_w);
    column(23, row.power_limit_w);
    column(24, row.energy_j);
    column(25, row.temperature_c);
    column(26, row.sm_clock_mhz);
    column(27, row.throttle_reasons);
    column(28, row.memory_used_bytes);
    column(29, row.job_memory_bytes);
    column(30, row.job_processes);
    column(31, row.other_processes);
    column(32, row.xid);
  }
  bool make_known() {
    activity_window = std::clamp<Nanos>(activity_window, 0, max_time);
    return true;
  }
  bool operator==(const GpuReading&) const = default;
};

/// The job's whole process tree at one moment of a run.
struct HostReading {
  Nanos start = 0;
  std::optional<double> cpu_s;  ///< Since the job started.
  std::optional<std::uint64_t> rss_bytes;
  /// So far, the time in which the mean CUDA process's main thread was ready to run and had no
  /// core.
  std::optional<std::uint64_t> core_wait_ms{};

  static constexpr TableNumber table = 8;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.cpu_s);
    column(9, row.rss_bytes);
    column(10, row.core_wait_ms);
  }
  bool operator==(const HostReading&) const = default;
};

}  // namespace gpuwhy

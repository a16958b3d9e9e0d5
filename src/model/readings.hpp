#pragma once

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
};

/// Why clocks are held down, as bits of a mask. The values are stored in recordings.
namespace throttle {
constexpr std::uint32_t power_cap = 1U << 0;
constexpr std::uint32_t thermal = 1U << 1;
constexpr std::uint32_t power_brake = 1U << 2;
constexpr std::uint32_t hardware_slowdown = 1U << 3;
constexpr std::uint32_t clock_setting = 1U << 4;
constexpr std::uint32_t sync_boost = 1U << 5;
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

  bool operator==(const GpuReading&) const = default;
};

/// The job's whole process tree at one moment of a run.
struct HostReading {
  Nanos start = 0;
  std::optional<double> cpu_s;  ///< Since the job started.
  std::optional<std::uint64_t> rss_bytes;

  bool operator==(const HostReading&) const = default;
};

}  // namespace gpuwhy

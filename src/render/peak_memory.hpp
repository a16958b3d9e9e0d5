#pragma once

#include <algorithm>
#include <optional>

#include "model/report.hpp"

namespace gpuwhy {

/// The peak on the GPU that held the most.
inline std::optional<std::uint64_t> peak_gpu_memory(const Report& report) {
  std::optional<std::uint64_t> peak;
  for (const GpuReport& gpu : report.gpus) peak = std::max(peak, gpu.counters.peak_memory_bytes);
  return peak;
}

/// The same of traced allocations, which are all that an imported trace has.
inline std::optional<std::uint64_t> peak_allocated(const Report& report) {
  std::optional<std::uint64_t> peak;
  for (const GpuReport& gpu : report.gpus) peak = std::max(peak, gpu.counters.peak_allocated_bytes);
  return peak;
}

}  // namespace gpuwhy

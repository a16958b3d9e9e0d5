#pragma once

#include <optional>

#include "model/report/gpus.hpp"

namespace gpuwhy {

/// From NVIDIA's data sheets: without sparsity, and summing in 32 bits.
struct Peaks {
  double tensor_flops = 0;  ///< In 16 bits.
  double float32_flops = 0;
  double bytes_per_s = 0;

  /// Nothing for 64 bits.
  std::optional<double> flops(int element_bytes, bool uses_tensor_cores) const;
};

/// Nothing for a model that is not listed, or a slice of one.
std::optional<Peaks> peaks_of(const GpuDescription& gpu);

/// The share of the peak that the tensor cores' activity amounts to, at the clock that they had.
std::optional<double> tensor_share_of_peak(const GpuReport& gpu);

}  // namespace gpuwhy

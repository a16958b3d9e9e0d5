#pragma once

#include <cstdint>
#include <string_view>

namespace gpuwhy {

enum class KernelClass : std::uint8_t {
  other,
  communication,
  plain_matrix_math,  ///< A library's matrix product or convolution that avoids tensor cores.
};

/// Goes by the naming schemes of communication libraries, cuBLAS, cuDNN and CUTLASS.
KernelClass classify_kernel(std::string_view name);

/// Whether it is NCCL's kernel for sends and receives, as between the stages of a pipeline.
/// NCCL runs all-to-all, gather and scatter with the same kernel.
bool is_point_to_point(std::string_view kernel);

}  // namespace gpuwhy

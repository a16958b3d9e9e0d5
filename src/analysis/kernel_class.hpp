#pragma once

#include <cstdint>
#include <string_view>

namespace gpuwhy {

enum class KernelClass : std::uint8_t {
  other,
  communication,
  plain_matrix_math,  ///< A library's matrix product or convolution that avoids tensor cores.
};

/// Goes by the naming schemes of NCCL, cuBLAS, cuDNN and CUTLASS.
KernelClass classify_kernel(std::string_view name);

}  // namespace gpuwhy

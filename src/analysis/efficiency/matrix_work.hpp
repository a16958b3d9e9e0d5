#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gpuwhy {

/// What one call of a matrix operator computes.
struct MatrixWork {
  double flops = 0;  ///< As PyTorch's FLOP counter counts them.
  double bytes = 0;  ///< Of reading each input and writing each output once.
  int element_bytes = 0;
  std::int64_t odd_side = 0;  ///< One that is no multiple of 16 bytes, or 0.
  /// The share of `flops` that a causal mask spares. Nothing where the inputs do not tell.
  std::optional<double> masked = 0;
  bool is_single_product = false;  ///< Of two matrices, where attention has a batch of them.
};

/// `inputs` as in model/matrix_operators.hpp. Nothing where they do not tell.
std::optional<MatrixWork> matrix_work(std::string_view name, std::string_view inputs);

}  // namespace gpuwhy

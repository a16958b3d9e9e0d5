#pragma once

#include "analysis/code/launch_code.hpp"
#include "analysis/efficiency/matrix_work.hpp"
#include "analysis/efficiency/waste.hpp"
#include "analysis/sweep/sweep.hpp"

namespace gpuwhy {

/// What an operation of a matrix operator computes and moves in a nanosecond.
struct MatrixRate : MatrixWork {
  bool uses_tensor_cores = true;
};

struct CodeOp : GpuOp {
  double weight = 0;  ///< How many like it ran after start-up. With 0, it only lends its code.
  LaunchCode code{};
  MatrixRate rate{};  ///< Without FLOPs where its shapes are unknown.
  Waste waste{};
};

/// A GPU's operations with the code behind them: all of a short run's, or some of a long one's.
std::vector<CodeOp> read_code_sample(const PlannedFile& file, GpuId gpu, const SweptGpu& swept);

}  // namespace gpuwhy

#include <fmt/format.h>

#include "analysis/findings/findings.hpp"
#include "analysis/findings/gain.hpp"
#include "support/kernel_title.hpp"
#include "support/text.hpp"

namespace gpuwhy {

std::optional<Finding> find_no_tensor_cores(const Summary& run) {
  const SteadyState& steady = run.steady;
  const Cost& kernels = steady.plain_matrix_math;
  const GpuSummary* lead = run.lead();
  if (kernels.count == 0 || lead == nullptr) return std::nullopt;
  const int capability = lead->report.gpu.compute_capability.value_or(0);
  if (capability < 70) return std::nullopt;

  // How much faster such kernels get: data-centre chips since Ampere have the widest margin.
  const bool is_wide = capability == 80 || capability == 90 || capability / 10 == 10;
  const Speedup faster = is_wide ? Speedup{4, 14} : Speedup{1.7, 4};
  const double now = steady.share(kernels.exposed) * gpu_bound_share(steady);
  return Finding{
      "no-tensor-cores",
      "Matrix products do not use tensor cores",
      kernels.place.where.empty() ? Place{kernel_title(kernels.largest_name)} : kernels.place,
      fmt::format("In plain 32-bit floats they take {}. The largest is {}.",
                  time_lost(steady, kernels.exposed),
                  shorten(kernel_title(kernels.largest_name), 64)),
      run.runs_python
          ? "If the precision suffices, use 16-bit types (torch.autocast around the forward "
            "pass), or from Ampere on TF32 (torch.set_float32_matmul_precision(\"high\"))."
          : "If the precision suffices, use 16-bit types, or from Ampere on "
            "CUBLAS_TF32_TENSOR_OP_MATH.",
      speedup_from_saving(now * (1 - 1 / faster.low), now * (1 - 1 / faster.high))};
}

}  // namespace gpuwhy

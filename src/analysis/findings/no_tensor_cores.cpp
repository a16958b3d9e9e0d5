#include <fmt/format.h>

#include "analysis/findings/advice.hpp"
#include "analysis/findings/diagnosis.hpp"
#include "support/kernel_title.hpp"
#include "support/text.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_no_tensor_cores(const Summary& run) {
  const Cost& kernels = run.profile[CostKind::plain_matrix_math];
  const GpuSummary* lead = run.lead();
  if (kernels.count == 0 || lead == nullptr) return std::nullopt;
  const int capability = lead->report.gpu.compute_capability.value_or(0);
  if (capability < 70) return std::nullopt;

  // From the data sheets, over the float32 peak: half the peak of the slowest tensor type, and the
  // 16-bit peak. Data-centre chips since Ampere have the widest margin.
  const bool is_wide = capability == 80 || capability == 90 || capability / 10 == 10;
  const Speedup faster = is_wide            ? Speedup{4, 16}
                         : capability == 70 ? Speedup{4, 8}
                                            : Speedup{2, 4};
  const Place place = run.place_of(kernels);
  Diagnosis found{
      {"no-tensor-cores", "Matrix products do not use tensor cores",
       place.where.empty() ? Place{kernel_title(kernels.largest_name)} : place,
       fmt::format("In plain 32-bit floats they take {}. The largest is {}.",
                   time_lost(run.profile, kernels, kernels.ns),
                   shorten(kernel_title(kernels.largest_name), 64)),
       run.runs_python
           ? "If the precision suffices, give these products 16-bit types, or from Ampere on TF32."
           : "If the precision suffices, use 16-bit types, or from Ampere on "
             "CUBLAS_TF32_TENSOR_OP_MATH."},
      {CostKind::plain_matrix_math},
      run.profile.share(kernels.ns),
      [=](Graph& job) { job.scale(1 / faster.low, CostKind::plain_matrix_math); },
      // In 16 bits, the other kernels have half as many bytes to move.
      [=](Graph& job) {
        job.scale(1 / faster.high, CostKind::plain_matrix_math);
        job.scale(0.5, CostKind::compute);
      }};
  advise(run, kernels, found.finding);
  return found;
}

}  // namespace gpuwhy

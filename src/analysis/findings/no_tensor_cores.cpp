#include <fmt/format.h>

#include "analysis/findings/advice.hpp"
#include "analysis/findings/diagnosis.hpp"
#include "support/kernel_title.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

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
  constexpr double least_share_to_tell = 0.05;
  const Place place = forward_place(run, kernels);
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
        job.scale(0.5, [](const Node& node) {
          return node.is_op(CostKind::compute) && node.waste.may_be_float32;
        });
      }};
  if (const CodeProfile::Time all = run.gpu_code.total(WorkPart::compute); all.ns > 0) {
    const double others = run.profile.share(run.profile.compute_ns()) * all.float32_ns / all.ns;
    if (others >= least_share_to_tell) {
      found.finding.evidence +=
          fmt::format(" Other kernels in 32 bits take {}.", format_percent(others));
    }
    if (found.lost >= least_share_to_tell) *found.lost += others / 2;
  }
  advise(run, kernels, found.finding);
  return found;
}

}  // namespace gpuwhy

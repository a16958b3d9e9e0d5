#include "analysis/efficiency/distance.hpp"

#include <fmt/format.h>

#include "analysis/efficiency/peaks.hpp"
#include "analysis/means.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// With more of the matrix work uncounted, MFU could be off by more than a few points.
constexpr double most_uncounted_share = 0.05;
/// With less of the time in matrix work, the peak for it says nothing of the job.
constexpr double least_matrix_share = 0.1;

/// Else the job's matrix work may well be in kernels of its own.
bool knows_most_kernels(const CodeProfile::Time& all) { return all.unknown_ns < all.matrix_ns; }

}  // namespace

void add_mfu(const Summary& run, Headline& headline) {
  const CodeProfile::Time all = run.gpu_code.total(WorkPart::compute);
  if (all.flops_peak_ns > 0 && all.unshaped_ns <= most_uncounted_share * all.matrix_ns &&
      knows_most_kernels(all)) {
    headline.mfu = run.profile.share(all.flops_peak_ns + all.masked_peak_ns);
    if (all.masked_peak_ns > 0) headline.mfu_without_masked = run.profile.share(all.flops_peak_ns);
    return;
  }
  if (all.plain_ns > most_uncounted_share * all.matrix_ns) return;
  Mean estimate;
  for (const GpuSummary& gpu : run.gpus) {
    // The counters include the work of whoever else uses the GPU.
    const GpuCounters& read = gpu.report.counters;
    const double own = gpu.profile.share(gpu.profile.busy_ns());
    if (read.shared == true && read.nvml_utilization > own + most_uncounted_share) return;
    estimate.add(tensor_share_of_peak(gpu.report));
  }
  headline.mfu = estimate.value();
  headline.mfu_is_estimated = headline.mfu.has_value();
}

std::string distance_from_peak(const Summary& run, const Headline& headline) {
  const CodeProfile::Time all = run.gpu_code.total(WorkPart::compute);
  const double compute = run.profile.share(run.profile.compute_ns());
  const double matrix = all.ns > 0 ? compute * all.matrix_ns / all.ns : 0;
  if (matrix < least_matrix_share || !knows_most_kernels(all)) return {};
  std::string text = fmt::format(" Matrix work takes {}", format_percent(matrix));
  const std::optional<double> done =
      headline.mfu_without_masked ? headline.mfu_without_masked : headline.mfu;
  if (done && *done <= matrix) {
    text += fmt::format(", at {}{} of the peak", headline.mfu_is_estimated ? "about " : "",
                        format_percent(*done / matrix));
  }
  return text + fmt::format(", and other kernels {}.", format_percent(compute - matrix));
}

}  // namespace gpuwhy

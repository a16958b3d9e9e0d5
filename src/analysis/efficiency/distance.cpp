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

}  // namespace

void add_mfu(const Summary& run, Headline& headline) {
  const CodeProfile::Time all = run.gpu_code.total(WorkPart::compute);
  if (all.flops_peak_ns > 0 && all.unshaped_ns <= most_uncounted_share * all.matrix_ns) {
    headline.mfu = run.profile.share(all.flops_peak_ns);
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
  if (matrix < least_matrix_share) return {};
  std::string text = fmt::format(" Matrix work takes {}", format_percent(matrix));
  if (headline.mfu && *headline.mfu <= matrix) {
    text += fmt::format(", at {}{} of the peak", headline.mfu_is_estimated ? "about " : "",
                        format_percent(*headline.mfu / matrix));
  }
  return text + fmt::format(", and other kernels {}.", format_percent(compute - matrix));
}

}  // namespace gpuwhy

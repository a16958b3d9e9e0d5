#include <fmt/format.h>

#include "analysis/efficiency/kernel_role.hpp"
#include "analysis/findings/limits.hpp"
#include "analysis/findings/wasted_work.hpp"
#include "support/kernel_title.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {

namespace {

/// Each small kernel's time shrinks to this share, but the GPU has only so much room for them all.
void widen_kernels(Graph& job, double (*share_left)(const Node&)) {
  constexpr double least_kernel_ns = 5 * microsecond;
  double all_ns = 0;
  for (Node& node : job.nodes) {
    if (!node.is_op(CostKind::small_grid)) continue;
    all_ns += node.length * share_left(node);
    node.length = std::max(least_kernel_ns, node.length * share_left(node));
  }
  job.run_in_background(all_ns);
}

}  // namespace

std::optional<Diagnosis> find_small_grids(const Summary& run) {
  const Cost& kernels = run.profile[CostKind::small_grid];
  const GpuSummary* lead = run.lead();
  if (kernels.count == 0 || lead == nullptr) return std::nullopt;
  const std::optional<double> sm_active = lead->report.counters.activity.sm_active;
  // Other streams may fill the rest of the chip.
  if (sm_active > 0.85 * run.profile.share(run.profile.compute_ns())) return std::nullopt;

  // Its grid follows from the layout, which has a finding of its own.
  if (traits_of_kernel(kernels.largest_name).is_nchw && wasted_work(run, WasteKind::layout))
    return std::nullopt;

  const Place place = run.place_of(kernels);
  std::string evidence = fmt::format(
      "Kernels that leave most SMs empty take {}. The largest, {}, has {} for {} SMs",
      time_lost(run.profile, kernels, kernels.ns), shorten(kernel_title(kernels.largest_name), 64),
      format_count(std::llround(blocks_of(kernels.largest_shape)), "block"),
      lead->report.gpu.sm_count.value_or(0));
  if (sm_active) evidence += fmt::format("; {} of SMs were active", format_percent(sm_active));
  return Diagnosis{
      {"small-grid", "Kernels use only a few of the GPU's SMs",
       place.where.empty() ? Place{kernel_title(kernels.largest_name)} : place, evidence + ".",
       fmt::format("Launch at least as many blocks as there are SMs,{} or run independent kernels "
                   "on several streams.",
                   lacks_gpu_memory(run) ? "" : " batch the work,")},
      {CostKind::small_grid},
      run.profile.share(kernels.ns),
      // The work spreads over half of the SMs, or over every thread that the GPU can hold.
      [](Graph& job) { widen_kernels(job, [](const Node& node) { return 2.0 * node.sm_share; }); },
      [](Graph& job) {
        widen_kernels(job, [](const Node& node) { return 1.0 * node.thread_share; });
      }};
}

}  // namespace gpuwhy

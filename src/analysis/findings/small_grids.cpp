#include <fmt/format.h>

#include "analysis/findings/findings.hpp"
#include "analysis/findings/gain.hpp"
#include "support/kernel_title.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {

std::optional<Finding> find_small_grids(const Summary& run) {
  const SteadyState& steady = run.steady;
  const Cost& kernels = steady.small_grids;
  const GpuSummary* lead = run.lead();
  if (kernels.count == 0 || lead == nullptr) return std::nullopt;
  const std::optional<double> sm_active = lead->report.counters.activity.sm_active;
  // Other streams may fill the rest of the chip.
  if (sm_active > 0.85 * steady.share(steady.time.compute)) return std::nullopt;

  const double now = steady.share(kernels.exposed);
  const double wide = steady.share(steady.small_grids_if_wide);
  const double bound = gpu_bound_share(steady);
  const auto& grid = kernels.largest_shape.grid;
  std::string evidence = fmt::format(
      "Kernels that leave most SMs empty take {}. The largest, {}, has {} for {} SMs",
      time_lost(steady, kernels.exposed), shorten(kernel_title(kernels.largest_name), 64),
      format_count(std::uint64_t{grid[0]} * grid[1] * grid[2], "block"),
      lead->report.gpu.sm_count.value_or(0));
  if (sm_active) evidence += fmt::format("; {} of SMs were active", format_percent(sm_active));
  return Finding{
      "small-grid", "Kernels use only a few of the GPU's SMs",
      kernels.place.where.empty() ? Place{kernel_title(kernels.largest_name)} : kernels.place,
      evidence + ".",
      "Launch at least as many blocks as there are SMs, batch the work, or run "
      "independent kernels on several streams.",
      // Bandwidth may run out before the SMs do, or more blocks on each SM may hide more latency.
      speedup_from_saving(bound * (now - std::min(2.5 * wide, 0.6 * now)),
                          bound * (now - wide / 2))};
}

}  // namespace gpuwhy

#include <fmt/format.h>

#include "analysis/findings/wasted_work.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_unfused_optimizer(const Summary& run) {
  const std::optional<WastedWork> work = wasted_work(run, WasteKind::optimizer);
  if (!work) return std::nullopt;
  const Cost& kernels = work->cost;
  return diagnose_waste(
      run, *work,
      {.id = "unfused-optimizer",
       .title = "The optimizer passes over its state many times",
       .evidence = fmt::format("Its update runs as {}, which take {}.",
                               how_often(kernels, kernels.count, "kernel"),
                               time_lost(run.profile, kernels, kernels.ns)),
       .fix = "Use a fused optimizer, which reads and writes each value once. Results "
              "change by rounding."});
}

}  // namespace gpuwhy

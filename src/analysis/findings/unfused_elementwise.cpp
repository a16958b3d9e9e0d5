#include <fmt/format.h>

#include "analysis/findings/wasted_work.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_unfused_elementwise(const Summary& run) {
  const std::optional<WastedWork> work = wasted_work(run, WasteKind::elementwise);
  if (!work) return std::nullopt;
  // Nearly every eager model has something to fuse. The kernels decide, since the replay's low end
  // follows the host's slowest moment.
  constexpr double least_kernel_gain = 1.2;
  const double least_saved =
      run.profile.share(work->cost.ns) * work->time.least_saved_ns / work->time.ns;
  if (least_saved < 1 - 1 / least_kernel_gain) return std::nullopt;
  const Cost& kernels = work->cost;
  Diagnosis found = diagnose_waste(
      run, *work,
      {.id = "unfused-elementwise",
       .title = "Element-wise kernels pass over the same data",
       .evidence = fmt::format("{} in chains that a compiler could fuse take {}.{}",
                               how_often(kernels, kernels.count, "kernel"),
                               time_lost(run.profile, kernels, kernels.ns), work->modules_text()),
       .fix = "Fuse them, with a compiler or with kernels made for these layers. Results change by "
              "rounding."});
  // What their launches cost is launch-bound's to tell. Compiled code has host work of its own.
  found.lost = work->saved;
  found.least = [](Graph& job) {
    remove_waste(job, WasteKind::elementwise, &Waste::cautious_left, false);
  };
  found.needs_cautious_gain = true;
  return found;
}

}  // namespace gpuwhy

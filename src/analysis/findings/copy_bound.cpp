#include <fmt/format.h>

#include "analysis/findings/findings.hpp"
#include "analysis/findings/gain.hpp"

namespace gpuwhy {

std::optional<Finding> find_copy_bound(const Summary& run) {
  const SteadyState& steady = run.steady;
  const Cost& copies = steady.pinned_transfers;
  const double copying = steady.share(copies.exposed);
  const double computing = steady.share(steady.time.compute);
  // Kernels can hide only as much copying as they take themselves; the rest must shrink.
  const double hidden = std::min(copying, computing);
  const double most =
      std::min(0.85, copying + std::min(copying, steady.idle_share(IdleCause::sync)));
  const double bound = gpu_bound_share(steady);
  return Finding{
      "copy-bound",
      "Copies to and from the host hold up the kernels",
      copies.place,
      fmt::format("Moving {} takes {} in which no kernel runs.", transfer_volume(steady, copies),
                  time_lost(steady, copies.exposed)),
      computing * 2 > copying
          ? "Copy on a second stream, one batch ahead, so that copies overlap kernels."
          : "Move less: keep the data on the GPU, or send it in a smaller type.",
      speedup_from_saving(bound * std::max(0.6 * hidden, copying / 3), bound * most, Likely::most)};
}

}  // namespace gpuwhy

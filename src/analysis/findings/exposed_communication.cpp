#include <fmt/format.h>

#include "analysis/findings/findings.hpp"
#include "analysis/findings/gain.hpp"
#include "analysis/straggler.hpp"
#include "support/units.hpp"

namespace gpuwhy {

std::optional<Finding> find_exposed_communication(const Summary& run) {
  // What the others wait beyond the straggler is its fault, not the network's.
  const SteadyState& steady =
      run.straggler ? run.ranks[run.straggler->position].steady : run.steady;
  const Nanos on_gpu = steady.time.communication;
  const Nanos on_host = steady.time.idle[IdleCause::other_rank];
  std::string evidence = fmt::format("Collectives take {} in which nothing is computed",
                                     time_lost(steady, on_gpu + on_host));
  if (on_gpu > on_host) {
    const double hidden = 1 - static_cast<double>(on_gpu) / steady.all_communication;
    evidence += fmt::format("; {} of NCCL's time overlaps other kernels", format_percent(hidden));
  }
  const double exposed = waiting_share(steady.time);
  return Finding{
      "exposed-communication",
      "Communication does not overlap computing",
      on_gpu > on_host ? steady.communication.place : steady.places[IdleCause::other_rank],
      evidence + ".",
      "Start collectives earlier and wait later (async_op=True, DDP's buckets), send "
      "less (16-bit gradients), or accumulate gradients over more batches.",
      speedup_from_saving(0.3 * exposed, 0.9 * exposed)};
}

}  // namespace gpuwhy

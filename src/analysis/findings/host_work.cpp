#include <fmt/format.h>

#include "analysis/findings/findings.hpp"
#include "analysis/findings/gain.hpp"

namespace gpuwhy {

std::optional<Finding> find_host_work(const Summary& run) {
  if (is_stragglers(run, IdleCause::host_work)) return std::nullopt;
  const SteadyState& steady = run.steady;
  const double work = steady.idle_share(IdleCause::host_work);
  // Work that moves to the GPU takes its copies and waits with it.
  const double around = steady.idle_share(IdleCause::sync) +
                        steady.idle_share(IdleCause::pageable_copy) +
                        steady.share(steady.pageable_transfers.exposed);
  return Finding{"host-work",
                 "The GPU waits while the CPU works",
                 steady.places[IdleCause::host_work],
                 fmt::format("Idle {}, in {} outside CUDA.",
                             time_lost(steady, steady.time.idle[IdleCause::host_work]),
                             how_often(steady, steady.gap_counts[IdleCause::host_work], "pause")),
                 "Do this work on the GPU, on another thread, or less often.",
                 speedup_from_saving(0.7 * work, work + std::min(work, around), Likely::most)};
}

}  // namespace gpuwhy

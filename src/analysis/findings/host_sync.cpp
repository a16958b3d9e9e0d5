#include <fmt/format.h>

#include "analysis/findings/findings.hpp"
#include "analysis/findings/gain.hpp"

namespace gpuwhy {

std::optional<Finding> find_host_sync(const Summary& run) {
  if (is_stragglers(run, IdleCause::sync)) return std::nullopt;
  const SteadyState& steady = run.steady;
  const double waits = steady.idle_share(IdleCause::sync);
  // Reading values back in one piece also saves the small launches and copies around each wait.
  const double around = steady.idle_share(IdleCause::launch) + steady.share(steady.time.copy);
  return Finding{"host-sync",
                 "The GPU runs dry while the CPU waits for results",
                 steady.places[IdleCause::sync],
                 fmt::format("Idle {}, in {} around waits for results.",
                             time_lost(steady, steady.time.idle[IdleCause::sync]),
                             how_often(steady, steady.gap_counts[IdleCause::sync], "gap")),
                 run.runs_python
                     ? "Keep values on the GPU and read them once, later: no .item(), .cpu(), "
                       "float(), print() or `if tensor:` inside the loop."
                     : "Queue more work between waits: drop the synchronize, or read results "
                       "with cudaMemcpyAsync into pinned memory and check them later.",
                 speedup_from_saving(0.6 * waits, waits + std::min(waits / 2, around))};
}

}  // namespace gpuwhy

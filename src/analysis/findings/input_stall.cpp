#include <fmt/format.h>

#include "analysis/findings/findings.hpp"
#include "analysis/findings/gain.hpp"
#include "support/units.hpp"

namespace gpuwhy {

std::optional<Finding> find_input_stall(const Summary& run) {
  if (is_stragglers(run, IdleCause::input)) return std::nullopt;
  const SteadyState& steady = run.steady;
  const double stall = steady.idle_share(IdleCause::input);
  // A loader that works ahead also pins its batches, and lets the host run ahead of the GPU.
  const double around = steady.share(steady.time.traced() - steady.time.busy()) - stall +
                        steady.share(steady.pageable_transfers.exposed);
  constexpr double most_workers = 12;
  double most = std::min(stall + std::min(stall / 2, around), 1 - 1 / most_workers);
  std::string evidence = "Idle " + time_lost(steady, steady.time.idle[IdleCause::input]);
  bool cores_are_spare = true;
  if (run.busy_cores && run.run.cpu_cores > 0.0) {
    const double cpu_load = *run.busy_cores / *run.run.cpu_cores;
    cores_are_spare = cpu_load < 0.7;
    // Beyond the first, busy cores are often a thread pool that only spins.
    const double needed_cores = std::max(std::min(*run.busy_cores, 1.0), *run.busy_cores / 2);
    if (cores_are_spare) most = std::min(most, 1 - needed_cores / *run.run.cpu_cores);
    evidence += fmt::format(", while {:.1f} of {:g} CPU cores were busy", *run.busy_cores,
                            *run.run.cpu_cores);
  }
  const char* fix = "Prepare the next input on another thread while the GPU works on this one.";
  if (!cores_are_spare) {
    fix = "The CPU is full: decode and augment ahead of time or on the GPU, or ask for more cores.";
  } else if (run.runs_python) {
    fix =
        "Load ahead, in parallel: DataLoader(num_workers=8, pin_memory=True, "
        "persistent_workers=True), or more workers than now.";
  }
  return Finding{"input-stall",
                 "The GPU waits for input",
                 steady.places[IdleCause::input],
                 evidence + ".",
                 fix,
                 speedup_from_saving(0.75 * stall, most, Likely::most)};
}

}  // namespace gpuwhy

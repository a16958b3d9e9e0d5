#include "analysis/findings/recurring_stall.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_recompilation(const Summary& run) {
  // The same cause holds imports, and the start-up of each later process.
  const Cost& all = run.profile.idle[IdleCause::startup];
  const double compiling =
      all.blame.share([&](StackId stack) { return run.activities[stack] == Activity::compiling; });
  const double count = run.stall_counts[IdleCause::startup];
  if (compiling < 0.5 || count < 2) return std::nullopt;
  // One more compilation stays, for shapes of any size.
  return diagnose_stalls(run, IdleCause::startup, all,
                         {"recompilation", "The job keeps compiling", run.place_of(all), "",
                          "Keep shapes, types and constants the same from step to step, as by "
                          "padding to a few sizes."},
                         "compilation", 1 - compiling + compiling / count);
}

}  // namespace gpuwhy

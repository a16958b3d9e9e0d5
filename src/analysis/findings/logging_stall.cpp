#include "analysis/findings/recurring_stall.hpp"
#include "support/units.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_logging_stall(const Summary& run) {
  const Finding finding{"logging-stall", "Logging stops the GPU",
                        run.place_of(run.profile.idle[IdleCause::logging]), "",
                        "Log less often, above all histograms and images, or on another thread."};
  std::optional<Diagnosis> found =
      diagnose_with_copies(run, IdleCause::logging, Activity::logging, finding, "log");
  // Samples miss too many short logs to count them.
  if (found && found->least) {
    found->finding.evidence =
        "Idle " + format_percent(found->lost) + " of the time, while logs are written.";
  }
  return found;
}

}  // namespace gpuwhy

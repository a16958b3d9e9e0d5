#include "analysis/findings/recurring_stall.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_checkpoint_stall(const Summary& run) {
  const Finding finding{"checkpoint-stall", "Saving checkpoints stops the GPU",
                        run.place_of(run.profile.idle[IdleCause::checkpoint]), "",
                        "Save less often, or in the background."};
  return diagnose_with_copies(run, IdleCause::checkpoint, Activity::checkpoint, finding, "save");
}

}  // namespace gpuwhy

#include "analysis/findings/limits.hpp"

#include "analysis/findings/allocation.hpp"

namespace gpuwhy {

bool lacks_gpu_memory(const Summary& run) {
  return run.failure_kind == "out-of-memory" || nearly_full_gpu(run) != nullptr ||
         find_memory_growth(run);
}

bool lacks_host_memory(const Summary& run) { return run.failure_kind == "host-out-of-memory"; }

bool needs_micro_batches(const Summary& run) {
  const Profile& profile = run.profile;
  return profile.share(profile.communication_ns() + profile.idle[IdleCause::other_rank].ns) >=
         least_loss;
}

}  // namespace gpuwhy

#include "analysis/findings/limits.hpp"
#include "analysis/findings/recurring_stall.hpp"
#include "support/text.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_gc_pause(const Summary& run) {
  const Cost& pauses = run.profile.idle[IdleCause::gc];
  Finding finding{"gc-pause", "Python's garbage collector stops the GPU", run.place_of(pauses), "",
                  "Drop this call, or make it less often."};
  // Otherwise the line merely allocated when a collection was due.
  if (!contains(finding.place.source, "collect(") && !contains(finding.place.inside, "collect")) {
    finding.place = {};
    finding.fix =
        "Call gc.freeze() once the model and the data are loaded, so that their objects are not "
        "searched again.";
    // Only the collector frees tensors in a cycle of references.
    if (!lacks_gpu_memory(run) && !lacks_host_memory(run))
      finding.fix += " If the loop keeps adding objects, call gc.disable() and collect by hand.";
  }
  return diagnose_stalls(run, IdleCause::gc, pauses, std::move(finding), "collection", 0.25);
}

}  // namespace gpuwhy

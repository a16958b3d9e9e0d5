#include "analysis/findings/broken_rule.hpp"
#include "analysis/findings/findings.hpp"

namespace gpuwhy {

std::optional<Finding> find_invalid_view(const Summary& run) {
  BrokenRules broken;
  broken.add(run.settings.uses.views);
  const SettingUse* use = broken.first();
  if (use == nullptr) return std::nullopt;
  return Finding{"invalid-view",
                 use->error != 0 ? "CUDA refused a resource view"
                                 : "A resource view does not describe its array",
                 use->place, broken.evidence(),
                 "Correct the view, or have gpuwhy::derive_view make it from the array."};
}

}  // namespace gpuwhy

#include "analysis/findings/broken_rule.hpp"
#include "analysis/findings/diagnosis.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_invalid_view(const Summary& run) {
  BrokenRules broken;
  broken.add(run.settings.uses.views);
  const SettingUse* use = broken.first();
  if (use == nullptr) return std::nullopt;
  return Diagnosis{{"invalid-view",
                    use->error != 0 ? "CUDA refused a resource view"
                                    : "A resource view does not describe its array",
                    use->place, broken.evidence(),
                    "Correct the view, or have gpuwhy::derive_view make it from the array."},
                   {Landmark::refused_view}};
}

}  // namespace gpuwhy

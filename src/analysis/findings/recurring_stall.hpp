#pragma once

#include "analysis/findings/diagnosis.hpp"

namespace gpuwhy {

/// Completes a finding on one of `stall_causes`, which `what` names in the singular. The cautious
/// fix leaves the share `left` of its time. Nothing for a single one that is short.
std::optional<Diagnosis> diagnose_stalls(const Summary& run, IdleCause cause, const Cost& cost,
                                         Finding finding, std::string_view what, double left);

}  // namespace gpuwhy

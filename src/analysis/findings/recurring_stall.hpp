#pragma once

#include "analysis/findings/diagnosis.hpp"

namespace gpuwhy {

/// Completes a finding on one of `stall_causes`, which `what` names in the singular. The cautious
/// fix leaves the share `left` of its time. Nothing for a single one that is short.
std::optional<Diagnosis> diagnose_stalls(const Summary& run, IdleCause cause, const Cost& cost,
                                         Finding finding, std::string_view what, double left);

/// The same for a stall that also takes data off the GPU, within `activity`, and that its fix makes
/// ten times as rare.
std::optional<Diagnosis> diagnose_with_copies(const Summary& run, IdleCause cause,
                                              Activity activity, const Finding& finding,
                                              std::string_view what);

}  // namespace gpuwhy

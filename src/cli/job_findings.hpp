#pragma once

#include "top/findings.hpp"

namespace gpuwhy {

/// For `top`: the first finding of the user's running job that a process is part of. It remembers
/// its answers, so that analysing takes a small share of a core.
top::FindingLookup job_finding_lookup();

}  // namespace gpuwhy

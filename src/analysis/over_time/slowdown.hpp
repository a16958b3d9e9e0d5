#pragma once

#include "analysis/over_time/pace_change.hpp"

namespace gpuwhy {

/// Adds what differs between the reports on the change's two stretches.
Slowdown explain_slowdown(const PaceChange& change, const Report& before, const Report& after);

}  // namespace gpuwhy

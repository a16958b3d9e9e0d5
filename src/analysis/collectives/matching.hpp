#pragma once

#include <span>

#include "analysis/collectives/rank_collectives.hpp"

namespace gpuwhy {

/// One collective, on each of the ranks.
using MatchedRuns = std::vector<const CollectiveRun*>;

/// The collectives that all of these ranks traced. Empty unless each rank's clock, whatever its
/// offset, allows that they ran at the same time.
std::vector<MatchedRuns> match_runs(std::span<const Series* const> ranks, CollectiveKind kind);

}  // namespace gpuwhy

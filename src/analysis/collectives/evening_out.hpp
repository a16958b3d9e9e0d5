#pragma once

#include "analysis/summary.hpp"

namespace gpuwhy {

/// The gain of taking the stragglers' extra work from them, by a replay of all ranks together.
/// Nothing where some rank has no graph, or that replay is not true to the run.
std::optional<Speedup> gain_of_evening_out(const Summary& run);

}  // namespace gpuwhy

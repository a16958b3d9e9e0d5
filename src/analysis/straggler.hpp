#pragma once

#include "analysis/summary.hpp"

namespace gpuwhy {

/// The rank that the others wait for, if one stands out. It compares durations, never clocks.
std::optional<Straggler> single_out_straggler(const std::vector<RankSummary>& ranks);

/// The share of its time that a rank spent on collectives and nothing else.
double waiting_share(const TimeSplit& steady);

}  // namespace gpuwhy

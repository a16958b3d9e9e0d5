#pragma once

#include "analysis/summary.hpp"

// How far a job is from its GPUs' limit.
namespace gpuwhy {

/// Sets MFU: from shapes where nearly all matrix work has them, or else from tensor activity.
void add_mfu(const Summary& run, Headline& headline);

/// Where the time goes that matrix work at the peak would not need. Empty without such work.
std::string distance_from_peak(const Summary& run, const Headline& headline);

}  // namespace gpuwhy

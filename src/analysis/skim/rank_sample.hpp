#pragma once

#include "analysis/skim/skim.hpp"

namespace gpuwhy {

/// For each file of a large job, how many files its full analysis stands for: 1 where it stands
/// out or has no skim, more for a sample of the like ones, and 0 for the rest of those.
std::vector<std::size_t> sample_weights(const std::vector<std::optional<Skim>>& files);

}  // namespace gpuwhy

#pragma once

#include "model/comparison.hpp"

namespace gpuwhy {

/// What changed between two runs. `allowed_change` asks for a gate, and throws InputError if the
/// runs have no time in common. See docs/diff.md.
Comparison compare(Report before, Report after, std::optional<double> allowed_change);

}  // namespace gpuwhy

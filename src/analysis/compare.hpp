#pragma once

#include <span>

#include "model/comparison.hpp"

namespace gpuwhy {

/// What changed between two sets of runs, neither of them empty. `allowed_change` asks for a gate,
/// and throws InputError if the runs have no time in common. See docs/diff.md.
Comparison compare_runs(std::span<const Report> before, std::span<const Report> after,
                        std::optional<double> allowed_change);

/// The same with one run a side.
Comparison compare(const Report& before, const Report& after, std::optional<double> allowed_change);

}  // namespace gpuwhy

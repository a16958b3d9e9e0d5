#pragma once

#include <span>

#include "model/comparison.hpp"

namespace gpuwhy {

bool ran_to_its_end(const Report& report);

/// 0 without a trace.
double longest_span_s(const Report& report);

/// The slowdown by tracing that one run is corrected for, while the other may still hold it.
double one_sided_correction(const Report& before, const Report& after);

/// In the first time that all runs have, if there is one. Neither side is empty.
std::optional<TimeChange> time_change(std::span<const Report> before,
                                      std::span<const Report> after);

/// The position of the median, or of the lower one of two.
std::size_t middle_run(const std::vector<double>& seconds);

}  // namespace gpuwhy

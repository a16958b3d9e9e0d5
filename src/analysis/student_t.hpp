#pragma once

#include <cstddef>

namespace gpuwhy {

/// The factor on a standard error for a two-sided interval. `degrees` of freedom are at least 1.
double student_t(std::size_t degrees, double confidence = 0.95);

}  // namespace gpuwhy

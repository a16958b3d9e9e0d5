#pragma once

#include "analysis/summary.hpp"

namespace gpuwhy {

/// GPU time by line, module and operator, largest first. The last row may hold all the rest.
std::vector<GpuCode> code_rows(const Summary& run);

/// The flame graph of the GPUs' work and idle time.
std::vector<StackTime> stack_times(const Summary& run);

}  // namespace gpuwhy

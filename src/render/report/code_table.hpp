#pragma once

#include "model/report.hpp"
#include "render/table_rows.hpp"

namespace gpuwhy {

double total_gpu_ns(const std::vector<GpuCode>& code);

/// The largest rows of GPU time by code. Empty where no row says more than its kernel's name.
TableRows code_table(const Report& report, std::size_t most);

}  // namespace gpuwhy

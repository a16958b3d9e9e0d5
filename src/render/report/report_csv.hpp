#pragma once

#include <string>

#include "model/report.hpp"

namespace gpuwhy {

enum class CsvTable { kernels, phases, step_kinds, code };

/// A header, and every row of one table.
std::string report_csv(const Report& report, CsvTable table = CsvTable::kernels);

}  // namespace gpuwhy

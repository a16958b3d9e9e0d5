#pragma once

#include <string>
#include <vector>

#include "model/report.hpp"
#include "render/table_rows.hpp"
#include "render/text_style.hpp"

namespace gpuwhy {

/// Prints a blank line and the rows, if there are any. Names get the width that figures leave.
void print_table(TextPage& page, const TableRows& rows);

struct RankedKernels {
  std::vector<const KernelTotal*> kernels;  ///< By their estimated time, the largest first.
  double total_ns = 0;
};

RankedKernels ranked_kernels(const Report& report);

/// The tables of GPUs, ranks, kernels, copies and ranges, each cut to its largest rows.
std::vector<TableRows> report_tables(const Report& report);

/// The same, but a large job's text must fit a screen: it has the ranks, and without findings the
/// kernels.
std::vector<TableRows> screen_tables(const Report& report);

}  // namespace gpuwhy

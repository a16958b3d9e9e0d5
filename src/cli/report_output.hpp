#pragma once

#include <string>
#include <vector>

#include "cli/output.hpp"
#include "recording/testlog/testlog.hpp"
#include "render/report/report_csv.hpp"

namespace gpuwhy {

/// The formats of `report` and of `run --report`.
std::vector<Format> report_formats();

/// In any of them but `perfetto`, which shows events and not a report.
void write_report(const testlog::StoredReport& run, const OutputOptions& output,
                  CsvTable table = CsvTable::kernels);

/// Prints a run's report to standard error, and writes `report_file` if it has a path. The report
/// is of `events`, which is the recording or its thinned copy.
void report_on_run(const std::string& recording, const std::string& events,
                   const OutputOptions& report_file);

}  // namespace gpuwhy

#pragma once

#include <string>
#include <vector>

#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "model/report.hpp"

namespace gpuwhy {

/// Adds `--step-range`, `--items-per-step` and `--item-name`.
void add_step_flags(CLI::App& app, StepOptions& steps);

/// The files that these arguments name: a folder stands for the recordings and traces in it.
std::vector<std::string> input_files(const std::vector<std::string>& arguments);

/// Analyses the files as the ranks of one job, and shows progress if that is slow.
Report analyse_files(const std::vector<std::string>& files, const StepOptions& steps);
Report analyse_files(const std::vector<std::string>& files, const StepOptions& steps,
                     ProgressLine& line);

void write_report(const Report& report, const OutputOptions& output);

/// Prints a run's report to standard error, and writes `report_file` if it has a path.
void report_on_run(const std::string& recording, const OutputOptions& report_file);

}  // namespace gpuwhy

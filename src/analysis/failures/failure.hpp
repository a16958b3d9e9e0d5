#pragma once

#include <span>

#include "analysis/failures/ending.hpp"
#include "model/report.hpp"

namespace gpuwhy {

/// The joint answer of a job's files. `signal` is the one that ended its command, if one did.
std::optional<Failure> find_failure(std::span<const Ending> files, std::optional<int> signal,
                                    std::optional<double> step_s = {});

/// Null unless the job ran out of GPU memory.
const Shortage* first_shortage(std::span<const Ending> files);

/// Adds the failure, the notes on other errors, and what filled a GPU that ran out. The report
/// has its signal, its time range and its steps.
void report_failure(std::span<const Ending> files, Report& report);

}  // namespace gpuwhy

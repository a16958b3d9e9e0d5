#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "cli/progress.hpp"
#include "recording/testlog/testlog.hpp"

namespace gpuwhy {

/// Adds `--step-range`, `--items-per-step` and `--item-name`.
void add_step_flags(CLI::App& app, StepOptions& steps);

/// Which ranks are analysed in full, where many are alike. The others are skimmed.
enum class RanksRead { by_size, all, sample };

/// Analyses the files as the ranks of one job, and shows progress if that is slow. A testlog gives
/// the report that it holds. Of several files, one that cannot be read is passed over with a note.
testlog::StoredReport analyse_files(const std::vector<std::string>& files, const StepOptions& steps,
                                    bool with_timeline = false, std::optional<Interval> range = {},
                                    RanksRead ranks = RanksRead::all);
testlog::StoredReport analyse_files(const std::vector<std::string>& files, const StepOptions& steps,
                                    ProgressLine& line, bool with_timeline = false,
                                    std::optional<Interval> range = {},
                                    RanksRead ranks = RanksRead::all);

}  // namespace gpuwhy

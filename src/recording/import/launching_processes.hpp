#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/events.hpp"

/// JSON traces file operations under their GPU, not their process. In a merged trace only the calls
/// tell whose they are, and ranks that run one program use the same correlations.
namespace gpuwhy::recording {

/// An operation or a wait.
struct TrackRow {
  Nanos start = 0;
  Correlation correlation = 0;
  std::uint16_t track = 0;
};

/// For each row, the process that made its call, where one is found. Rows and calls must be in the
/// order of the file. `submitted` says whether the rows are operations.
std::vector<std::optional<ProcessId>> find_launching_processes(std::span<const TrackRow> rows,
                                                               std::span<const HostCall> calls,
                                                               bool submitted);

}  // namespace gpuwhy::recording

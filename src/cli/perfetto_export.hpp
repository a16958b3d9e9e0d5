#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/output.hpp"
#include "model/interval.hpp"

namespace gpuwhy {

/// Writes the events of one job's files as a trace for Perfetto.
void export_perfetto(const std::vector<std::string>& files, std::optional<Interval> range,
                     const OutputOptions& output);

}  // namespace gpuwhy

#pragma once

#include <optional>

#include "gpuwhy/metrics_options.hpp"
#include "top/findings.hpp"
#include "top/process_table.hpp"

namespace gpuwhy::top {

/// Runs the live view until the user leaves it, and returns the driver's last state. Returns
/// nothing, at once, on a terminal that cannot show it.
std::optional<DriverState> run_live_view(const MetricsOptions& options, const ProcessQuery& query,
                                         const TextStyle& style, FindingLookup lookup);

}  // namespace gpuwhy::top

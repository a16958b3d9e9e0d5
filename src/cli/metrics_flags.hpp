#pragma once

#include <CLI/CLI.hpp>

#include "gpuwhy/metrics_options.hpp"

namespace gpuwhy {

/// Adds Triton's four flags, which fill `options`. What `options` holds now are their defaults.
void add_metrics_flags(CLI::App& command, MetricsOptions& options);

}  // namespace gpuwhy

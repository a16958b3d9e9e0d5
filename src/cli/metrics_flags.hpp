#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <functional>
#include <string>

#include "gpuwhy/metrics_endpoint.hpp"

namespace gpuwhy {

/// Adds Triton's four flags, which fill `options`. What `options` holds now are their defaults.
void add_metrics_flags(CLI::App& command, MetricsOptions& options);

/// Adds `--metrics-address` and `--metrics-port`, and returns the latter.
CLI::Option* add_endpoint_flags(CLI::App& command, EndpointOptions& options);

/// CLI11's own integers read 010 as 8, and wrap negative numbers.
CLI::Option* add_whole_number_flag(CLI::App& command, const std::string& name, std::uint64_t least,
                                   std::uint64_t most,
                                   const std::function<void(std::uint64_t)>& set,
                                   const std::string& help, const std::string& most_in_words = "");

}  // namespace gpuwhy

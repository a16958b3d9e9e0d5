#pragma once

#include <CLI/CLI.hpp>
#include <functional>

namespace gpuwhy {

namespace exit_status {
constexpr int success = 0;
constexpr int failed_gate = 1;
constexpr int bad_input = 2;
constexpr int driver_failed = 3;
constexpr int run_failed = 125;
}  // namespace exit_status

/// A subcommand, and what to do once its options are parsed.
struct Command {
  CLI::App* parser;
  std::function<int()> execute;
  /// The exit status for bad usage, and for any error other than a DriverError.
  int failure_status = exit_status::bad_input;
};

}  // namespace gpuwhy

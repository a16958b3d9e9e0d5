#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gpuwhy/metrics_options.hpp"
#include "model/catalog.hpp"
#include "run/supervisor.hpp"

namespace gpuwhy {

enum class TraceMode { automatic, full, off };

struct RunOptions {
  std::vector<std::string> command;
  std::string recording;  ///< Empty for a new file named after the command.
  std::string cupti;
  TraceMode trace = TraceMode::automatic;
  double overhead_percent = 1;  ///< The budget of `automatic`.
  MetricsOptions metrics{.metrics_interval_ms = 200};
  StepOptions steps;
  /// Called with the recording's path, once the job runs and the file has its header.
  std::function<void(const std::string&)> on_start;
};

struct RunResult {
  JobStatus status;
  std::string recording;
  std::optional<std::string>
      readable_at;                     ///< Where it is now. Absent for a pipe, or if it is lost.
  std::optional<std::string> failure;  ///< Why the recording is incomplete.
};

/// Runs the job to its end and records it. Throws only if the job has not started.
RunResult record_run(const RunOptions& options, Supervisor& supervisor);

}  // namespace gpuwhy

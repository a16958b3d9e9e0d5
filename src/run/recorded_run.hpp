#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gpuwhy/metrics_options.hpp"
#include "model/catalog.hpp"
#include "run/status_socket.hpp"
#include "run/supervisor.hpp"

namespace gpuwhy {

enum class TraceMode { automatic, full, off };

struct RunOptions {
  std::vector<std::string> command;
  std::string recording;  ///< Empty for a new file named after the command.
  std::string cupti;
  TraceMode trace = TraceMode::automatic;
  double overhead_percent = 1;  ///< The budget of `automatic`.
  bool detaches = true;         ///< CUPTI, between its windows.
  MetricsOptions metrics{.metrics_interval_ms = 200};
  StepOptions steps;
  std::optional<std::uint64_t> max_bytes;
  /// Called once the job runs. What it is given stays valid, also after the run.
  std::function<void(const SnapshotSource&)> on_start;
  std::optional<Nanos> hang_after;  ///< Absent for a limit that follows the job's pauses.
  bool ends_hang = false;
  /// Called with the recording's path while the job is silent for longer. Says whether it hangs.
  std::function<bool(const std::string&)> on_silence;
};

struct RunResult {
  JobStatus status;
  std::string recording;
  std::optional<std::string>
      readable_at;                     ///< Where it is now. Absent for a pipe, or if it is lost.
  std::optional<std::string> failure;  ///< Why the recording is incomplete.
  /// Of a recording that is too long to report on at once: its thinned copy.
  std::optional<JobSnapshot> quick_copy;
};

/// Runs the job to its end and records it. Throws only if the job has not started.
RunResult record_run(const RunOptions& options, Supervisor& supervisor);

}  // namespace gpuwhy

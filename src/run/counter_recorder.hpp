#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "gpuwhy/metrics_options.hpp"
#include "recording/writer.hpp"

namespace gpuwhy {

/// Records the GPUs' counters and the job's use of the host, on threads of its own.
/// A missing, failing or hung driver becomes a note in the recording, never an exception or a wait.
/// The job is every descendant of this process, which must be a child subreaper.
class CounterRecorder {
 public:
  struct Totals {
    std::optional<double> cpu_s;
    std::optional<std::uint64_t> peak_rss_bytes;  ///< Of the tree's sum, or its largest process.
    std::set<pid_t> gpu_users;                    ///< The job's processes that the driver listed.
  };

  /// `writer` must live, and `cuda_processes` work, until finish() or the destructor has returned.
  CounterRecorder(const MetricsOptions& options, RecordingWriter& writer,
                  std::chrono::steady_clock::time_point run_start, pid_t job,
                  std::function<std::vector<pid_t>()> cuda_processes);
  ~CounterRecorder();

  /// Takes a last reading, waiting only briefly for the driver. Nothing is written afterwards.
  Totals finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpuwhy

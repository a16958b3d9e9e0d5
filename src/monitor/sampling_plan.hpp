#pragma once

#include <chrono>
#include <optional>

namespace gpuwhy {

/// GPM refreshes every 100 ms. Closer samples give zeros or old values, and no error.
constexpr std::chrono::milliseconds shortest_activity_window{120};

/// The driver notes which processes are busy only a few times a second.
constexpr std::chrono::milliseconds shortest_process_window{400};

/// What a GpuSampler reads beyond the cheap values, how often, and how long it waits.
struct SamplingPlan {
  /// Absent: one sample at the start, and then only on request.
  std::optional<std::chrono::milliseconds> interval;

  bool workloads = false;  ///< Each process's user, Slurm job, container and pod.
  bool xids = false;
  bool activity = false;
  bool energy = false;
  bool process_utilization = false;
  /// The last two take milliseconds, so they are read no more often than this, or on request.
  std::chrono::milliseconds costly_interval{1000};
  /// A process's utilization covers the time since the last reading, or this if it is longer.
  std::chrono::milliseconds process_window{0};
  /// The time between readings of GpuDetails. Absent: never.
  std::optional<std::chrono::milliseconds> details_interval;

  /// How long a sample may take before its GPU counts as unresponsive.
  std::chrono::milliseconds timeout{5000};
  /// The same for the driver's start, which takes seconds for each GPU without persistence mode.
  std::chrono::milliseconds start_timeout{30'000};
  /// The time between attempts to start a driver that is absent or fails. Absent: one attempt.
  std::optional<std::chrono::milliseconds> retry_interval;
  /// Loads NVML anew, at that interval, while it shows no GPU that works: after a reload or an
  /// upgrade of the driver the old library is of no use. The listener then gets `on_driver` again.
  bool restart = false;

  /// False saves the time of NVML's shutdown, for a process that is about to exit.
  bool shut_down = true;
};

}  // namespace gpuwhy

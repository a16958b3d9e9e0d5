#pragma once

#include <optional>
#include <vector>

#include "analysis/intervals.hpp"
#include "model/event_source.hpp"
#include "model/report.hpp"

namespace gpuwhy {

/// Time in which heat or the power supply held a GPU's clock down.
struct Throttling {
  double share = 0;  ///< Of the run after start-up.
  std::uint32_t reasons = 0;
  std::optional<double> clock_mhz;  ///< While throttled.
  std::optional<double> temperature_c;
};

struct CounterSummary {
  GpuCounters counters;
  Throttling throttling;
  /// How many times its work a second the power limit allows, if the work takes the same energy.
  std::optional<double> power_headroom;
  std::optional<bool> held_by_job;  ///< Absent where processes cannot be told apart.
  bool ever_busy = false;
  bool memory_grew = false;
};

/// One summary for each GPU of the catalog. `steady` has each traced GPU's time after start-up.
std::vector<CounterSummary> summarise_counters(const EventSource& source,
                                               const std::vector<std::optional<Interval>>& steady);

/// How many CPU cores the job kept busy, on average, during `time`.
std::optional<double> busy_cores(const EventSource& source, Interval time);

/// The share of `time` in which a CUDA process's main thread was ready to run, and had no core.
std::optional<double> core_wait_share(const EventSource& source, Interval time);

}  // namespace gpuwhy

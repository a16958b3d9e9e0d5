#pragma once

#include <map>
#include <vector>

#include "analysis/sweep/sweep.hpp"

namespace gpuwhy {

/// Consecutive operations of one lane.
struct OpRun {
  Interval time;
  Correlation first = 0;
  Correlation last = 0;
  double ops = 0;
  double launches = 0;
  double conditional_nodes = 0;
  double work_ns = 0;

  void add(const GpuOp& op, bool begins_launch);
};

/// What one window shows of the work around it.
struct WindowSample {
  OpRun run;            ///< Of the leading lane: its whole steps, or else all of it.
  double steps = 0;     ///< Whole ones in `run`.
  double launches = 0;  ///< Of the process, meanwhile.
  double time_ns = 0;
  /// Whether it runs the steady state's kernels. It may be too short for a whole step.
  bool is_in_loop = false;
  /// Beside its steps it holds other work, such as an evaluation, so `run` is all of it.
  bool is_mixed = false;
};

/// Launches are counted for a whole process, so its lanes are judged together.
struct ProcessSample {
  Lane lead;  ///< The lane with the most operations.
  /// The lead's stretch of the same position follows each.
  std::vector<WindowSample> windows;
};

using ProcessSamples = std::map<ProcessId, ProcessSample>;

ProcessSamples sample_windows(const EventSource& source, const Survey& survey,
                              const TraceHoles& holes, const Sweep& sweep, const Totals& totals);

/// Finds the sample that an operation is part of. Operations come in order.
class SampleFinder {
 public:
  SampleFinder(const ProcessSamples& processes, const Sweep& sweep)
      : processes_{processes}, sweep_{sweep} {}

  /// A position among the process's windows.
  std::optional<std::size_t> window_of(const GpuOp& op);

 private:
  const ProcessSamples& processes_;
  const Sweep& sweep_;
  StickyMap<Lane, std::size_t> latest_;
};

}  // namespace gpuwhy

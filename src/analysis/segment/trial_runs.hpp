#pragma once

#include <vector>

#include "analysis/host/activity.hpp"
#include "analysis/intervals.hpp"
#include "model/event_source.hpp"

namespace gpuwhy {

/// Knows the operations that a compiler ran to tune its kernels. They repeat, but are no steps.
class TrialRuns {
 public:
  TrialRuns(const EventSource& source, std::span<const Activity> activities);

  bool includes(const GpuOp& op) const {
    const std::vector<Interval>& times = compiling_[op.process].parts();
    return !times.empty() && op.start < times.back().end &&
           compiling_[op.process].contains(op.start);
  }

 private:
  std::vector<IntervalSet> compiling_;  ///< By process.
};

}  // namespace gpuwhy

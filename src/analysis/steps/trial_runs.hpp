#pragma once

#include <vector>

#include "analysis/intervals.hpp"
#include "model/event_source.hpp"

namespace gpuwhy {

/// Knows the operations that a compiler ran to tune its kernels. They repeat, but are no steps.
class TrialRuns {
 public:
  explicit TrialRuns(const EventSource& source);

  bool includes(const GpuOp& op) const {
    return compiling_[op.process].overlap({op.start, op.start + 1}) > 0;
  }

 private:
  std::vector<IntervalSet> compiling_;  ///< By process.
};

}  // namespace gpuwhy

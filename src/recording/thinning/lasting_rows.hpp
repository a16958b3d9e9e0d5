#pragma once

#include <set>

#include "recording/thinning/thinning_plan.hpp"

namespace gpuwhy::recording {

/// The old rows that a later failure is explained by.
class LastingRows {
 public:
  LastingRows(const EventSource& source, const ThinningPlan& plan);

  /// Whether it is an allocation that is still held when the recent time begins.
  bool has(const MemoryEvent& event) const {
    return !event.released && allocations_.contains({event.process, event.address, event.start});
  }
  /// Whether it gives the line of such an allocation, of a kernel, or of a failed call.
  bool has(const StackSample& sample) const {
    return calls_.contains({sample.process, sample.correlation});
  }
  bool has(const FailedCall& call) const;

 private:
  void add_allocations(const EventSource& source, const ThinningPlan& plan);

  Nanos failures_from_;
  std::set<std::tuple<ProcessId, std::uint64_t, Nanos>> allocations_;
  std::set<std::pair<ProcessId, Correlation>> calls_;
};

}  // namespace gpuwhy::recording

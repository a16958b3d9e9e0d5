#pragma once

#include "cuda/l2/candidates.hpp"
#include "gpuwhy/l2_tuner.hpp"

namespace gpuwhy {

/// Runs the work for the search, which itself knows no driver and no clock.
class WorkTimer {
 public:
  virtual ~WorkTimer() = default;

  /// The mean seconds of `runs` runs under `policy`, once the cache has been reset and warmed.
  virtual double time(const L2Policy& policy, int runs) = 0;

  /// Wall time since tuning began.
  virtual double elapsed_s() const = 0;
};

/// Explores the space, plays the best candidates off against each other, and times the winner
/// afresh beside the untouched work.
L2Tuning search_policies(const CandidateSpace& space, WorkTimer& timer, double budget_s);

}  // namespace gpuwhy

#pragma once

#include "analysis/segment/plan.hpp"

namespace gpuwhy {

/// Steps without other work or a rare stall between them.
struct StepStretch {
  Interval time;
  double mean_step_s = 0;
};

/// A lasting rise in the time of a plan's steps.
struct PaceChange {
  Slowdown slowdown;   ///< Without what differs.
  StepStretch before;  ///< These two: what to compare for that.
  StepStretch after;
};

std::optional<PaceChange> find_pace_change(const Plan& plan, const IntervalSet& suspensions);

}  // namespace gpuwhy

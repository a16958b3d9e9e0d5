#pragma once

#include "analysis/sweep/sweep.hpp"

namespace gpuwhy {

/// The evaluations that interrupt a job's training.
struct EvaluationTime {
  double share = 0;  ///< Of the run after start-up.
  double ns = 0;
  double count = 0;  ///< Infinite where thinning lost it.
  Blame blame;
  double longest_share = 0;  ///< Of their time. The first is often slower, as it loads code.
};

/// From the stacks of the whole run. The blame gets the ids of `code`.
EvaluationTime time_evaluations(const PlannedFile& file, GpuId gpu, const SweptGpu& swept,
                                StackTable& code);

}  // namespace gpuwhy

#pragma once

#include "analysis/sweep/sweep.hpp"

namespace gpuwhy {

/// The kinds of step on a GPU: its loops, or the loops within their steps. Empty if there is one.
std::vector<StepKind> find_step_kinds(const PlannedFile& file, GpuId gpu, const LaunchSites& sites,
                                      const SweptGpu& swept);

}  // namespace gpuwhy

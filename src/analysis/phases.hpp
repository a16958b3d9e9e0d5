#pragma once

#include "analysis/sweep/sweep.hpp"

namespace gpuwhy {

/// "training", "evaluation" or "steps".
std::string_view loop_kind(const Plan& plan, const std::vector<Loop>& loops, LoopId loop);

/// The whole run, as one GPU saw it. `busy_share` of its busy time is left without tracing.
std::vector<Phase> find_phases(const PlannedFile& file, GpuId gpu, const SweptGpu& swept,
                               double busy_share);

}  // namespace gpuwhy

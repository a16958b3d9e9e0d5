#pragma once

#include "analysis/segment/plan.hpp"

namespace gpuwhy {

/// A step that takes this many times the median holds a stall, such as a checkpoint.
constexpr double stall_factor = 5;

constexpr std::size_t slowest_kept = 3;

/// Whether something is long enough, for a person and beside the steps, to be told of by itself.
inline bool is_stall(double ns, double usual_step_ns) {
  return ns >= second && ns >= stall_factor * usual_step_ns;
}

double quantile(std::vector<double> values, double share);

/// Makes a loop's warm-up untimed, and marks the stalls that few of its steps have.
void mark_warm_up_and_stalls(std::vector<Segment>& segments, LoopId loop, bool may_warm_up,
                             const Stalls& stalls);

/// Positions in the plan, slowest first.
std::vector<std::size_t> slowest_steps(const Plan& plan);

/// Of the loop's timed steps, without the slowdown by tracing where that was measured.
Steps time_steps(const Plan& plan, LoopId loop);

/// For each segment, how many steps of the main loop had begun by its end.
std::vector<std::uint64_t> step_numbers(const Plan& plan, const MarkedSteps& marked);

}  // namespace gpuwhy

#pragma once

#include "analysis/segment/survey.hpp"

namespace gpuwhy {

/// A loop without a backward pass that interrupts training, with no function that names it: an
/// evaluation, a rollout or the generation of samples. Trace windows show which lines are its own.
///
/// For each stack, its outermost frame on such a line, or 0. Empty if the lane has no such loop.
std::vector<StackId> side_loop_frames(const EventSource& source, const std::vector<Loop>& loops,
                                      std::span<const Segment> segments);

}  // namespace gpuwhy

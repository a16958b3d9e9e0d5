#pragma once

#include <optional>

#include "analysis/gpu_timeline.hpp"
#include "analysis/windows/pauses.hpp"

namespace gpuwhy {

/// The time that a launch took outside the windows, as a share of that inside them.
struct Pace {
  double mean = 1;
  double usual = 1;              ///< Without rare stalls.
  std::optional<double> margin;  ///< Half the width of the mean's 95% interval, as a share of it.
};

/// What a process did in the traced part of the steady state.
struct TracedRate {
  double launch_time = 0;    ///< In nanoseconds, for all its GPUs together.
  double step_launches = 1;  ///< 1 where nothing repeats.
};

/// Nothing where too little ran outside the windows to tell.
std::optional<Pace> untraced_pace(const LaneWindows& lane, const Pause& last_pause,
                                  Nanos steady_start, const TracedRate& traced);

/// Whether the difference is one that tracing can cause, or that rare stalls can.
bool is_plausible(const Pace& pace, const SteadyState& steady);

/// Takes the slowdown by tracing out of the steady state and the steps, and charges it to the
/// tracer in the figures that stay as traced.
void correct_for_tracing(TimelineResult& timeline, const Pace& pace);

}  // namespace gpuwhy

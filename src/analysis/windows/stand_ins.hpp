#pragma once

#include <vector>

#include "analysis/windows/window_samples.hpp"

namespace gpuwhy {

/// How a process's windows stand in for the stretches between them.
struct StandIns {
  /// By window: how many times over its sample ran untraced.
  std::vector<double> weights;
  /// By stretch: its steps, or the lead's operations where nothing repeats.
  std::vector<double> progress;
};

/// Whether a window holds too little to stand in for any work.
bool is_scrap(const std::vector<WindowSample>& windows, std::size_t position);

/// A stretch is taken to hold the work of the windows on either side, so that a job may have
/// phases.
StandIns choose_stand_ins(const std::vector<WindowSample>& windows, const LaneWindows& lane,
                          const TimelineResult& lead);

}  // namespace gpuwhy

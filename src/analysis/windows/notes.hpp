#pragma once

#include <vector>

#include "model/report.hpp"

namespace gpuwhy {

/// What a reader must know of a job that was traced in windows.
std::vector<Note> extrapolation_notes(const TraceQuality& trace);

}  // namespace gpuwhy

#pragma once

#include "recording/thinning/thinning_plan.hpp"

namespace gpuwhy::recording {

/// The holes of the thinned recording. Dropped pieces and the pauses around them become one pause,
/// which counts all their launches. Old pauses keep only their long quiet times.
std::vector<Hole> joined_pauses(const EventSource& source, const ThinningPlan& plan);

}  // namespace gpuwhy::recording

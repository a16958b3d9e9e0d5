#pragma once

#include "recording/thinning/thinning_plan.hpp"

namespace gpuwhy::recording {

/// The recent steps, and of each older interval the slowest step and one that stands for the rest.
std::vector<LoggedStep> joined_steps(const EventSource& source, const ThinningPlan& plan);

}  // namespace gpuwhy::recording

#pragma once

#include "analysis/windows/pace.hpp"

namespace gpuwhy {

/// A few short windows show too many or too few of the steps that wait now and then, as for a
/// loader's workers. This weighs them so that all steps take the time measured between the windows.
/// Returns the factor by which that changes the number of steps between windows.
double weigh_slow_steps(Plan& plan, std::span<PaceSample> stretches);

}  // namespace gpuwhy

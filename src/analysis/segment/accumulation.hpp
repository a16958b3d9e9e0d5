#pragma once

#include "analysis/segment/plan.hpp"

namespace gpuwhy {

/// Trace windows may be too short to show that several passes repeat as one step. Where the main
/// loop is such a micro-batch, this makes its segments fractions of the optimizer's step.
void count_optimizer_steps(Plan& plan, const EventSource& source, const Survey& survey);

}  // namespace gpuwhy

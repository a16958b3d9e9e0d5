#pragma once

#include "analysis/segment/plan.hpp"

namespace gpuwhy {

/// What the running totals in a lane's calls of gpuwhy::step measure.
struct MarkedPace {
  double items_per_step = 0;
  std::optional<double> mean_step_s;  ///< Only for a job that was traced in windows.
};

/// Nothing where the marks do not tell.
std::optional<MarkedPace> marked_pace(const Plan& plan, const Survey& survey);

}  // namespace gpuwhy

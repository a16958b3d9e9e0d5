#pragma once

#include <array>
#include <map>

#include "analysis/counters.hpp"
#include "analysis/failures/ending.hpp"

namespace gpuwhy {

/// What a few stretches of a file tell: enough to see whether its ranks are like others.
struct Skim {
  /// The shares of computing, communicating and throttled time, and the logarithm of the time for
  /// an operation. So a difference of 0.01 is a point, or 1%.
  using Figures = std::array<double, 4>;

  Catalog catalog;                       ///< Without names and stacks.
  std::map<GpuId, CounterSummary> gpus;  ///< Those that ran its work.
  std::vector<Figures> ranks;            ///< One for each GPU with much of that work.
  std::uint64_t lost_records = 0;
  Ending ending{};
};

Skim skim_file(const EventSource& source);

}  // namespace gpuwhy

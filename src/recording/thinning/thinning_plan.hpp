#pragma once

#include "recording/thinning/trace_pieces.hpp"

namespace gpuwhy::recording {

/// How much a thinned recording may hold.
struct DetailBudget {
  std::uint64_t rows = 0;
  Nanos recent = 300 * second;  ///< The last time that stays whole, if its rows allow that.
};

struct ThinningPlan {
  DetailBudget budget;
  std::vector<ProcessPieces> processes;
  Nanos recent_from = 0;  ///< Everything from here on is kept.

  /// The time for which each of `series` may have one row, if all have about `rows` in the old
  /// time. It is a power of two seconds, so that a later thinning joins whole intervals.
  Nanos interval_for(std::uint64_t rows, std::size_t series) const;
};

/// Keeps the start, the end, both sides of each change of work, and pieces spread evenly in time.
ThinningPlan plan_thinning(const EventSource& source, const DetailBudget& budget);

}  // namespace gpuwhy::recording

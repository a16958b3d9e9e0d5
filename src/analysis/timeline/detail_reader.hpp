#pragma once

#include "analysis/timeline/narrowing.hpp"
#include "analysis/timeline/untraced.hpp"

namespace gpuwhy::timeline {

/// Sweeps over the file again, for the events in `windows`. If they are more than `most_rows`, it
/// keeps those nearest to the foci.
Detail read_detail(const PlannedFile& file, const std::vector<Overview>& gpus,
                   std::vector<Interval> windows, const std::vector<Focus>& foci,
                   std::size_t most_rows);

}  // namespace gpuwhy::timeline

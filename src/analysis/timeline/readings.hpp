#pragma once

#include "analysis/summary.hpp"
#include "analysis/timeline/bookmark_candidate.hpp"
#include "model/timeline.hpp"

namespace gpuwhy::timeline {

/// Gives the file and each of its GPUs at most `most_groups` groups of readings.
void add_readings(const EventSource& source, const Summary& summary, std::size_t most_groups,
                  File& file);

/// The moments of the file's GPUs that findings on memory, clocks and settings are about.
std::vector<BookmarkCandidate> find_moments(const EventSource& source, const Summary& summary,
                                            const File& file);

/// Merges neighbours until there are at most `most` groups.
void coarsen(std::vector<ReadingGroup>& groups, std::size_t most);

}  // namespace gpuwhy::timeline

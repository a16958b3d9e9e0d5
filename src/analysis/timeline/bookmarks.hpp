#pragma once

#include "analysis/findings/diagnosis.hpp"
#include "analysis/timeline/bookmark_candidate.hpp"
#include "model/timeline.hpp"

namespace gpuwhy::timeline {

/// Picks from the candidates the report's steps, and a case of each of its findings.
void add_bookmarks(const std::vector<BookmarkCandidate>& candidates, const Summary& summary,
                   const std::vector<Diagnosis>& findings, Run& run);

}  // namespace gpuwhy::timeline

#pragma once

#include <vector>

#include "analysis/summary.hpp"

namespace gpuwhy {

/// What is amiss in several files, taken as the ranks of one job.
std::vector<Note> notes_on_files(const std::vector<FileSummary>& files);

}  // namespace gpuwhy

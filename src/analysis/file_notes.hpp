#pragma once

#include "analysis/summary.hpp"

namespace gpuwhy {

/// On ranks whose file is missing, repeated or without GPU work.
std::vector<Note> notes_on_ranks(const Summary& run);

/// On files that are cut, damaged or still being written.
std::vector<Note> notes_on_incomplete(const std::vector<FileSummary>& files);

}  // namespace gpuwhy

#pragma once

#include <vector>

#include "model/memory_source.hpp"

namespace gpuwhy::recording {

/// A hole for each run of launches whose operations the trace lacks, as when the profiler's buffers
/// overflowed. It spans from the thread's last operation before them to its next, or to a sync,
/// and is empty where few and short ones are lost. Rows must be in order, and still include the
/// calls that begin and end a graph's capture.
std::vector<Hole> find_lost_launches(const EventTables& tables);

}  // namespace gpuwhy::recording

#pragma once

#include "recording/thinning/lasting_rows.hpp"

// Each of these gives the table of the thinned recording, with old rows joined by intervals.
namespace gpuwhy::recording {

/// Means of rates, peaks of memory and temperature, and the last energy and throttle reasons.
std::vector<GpuReading> joined_gpu_readings(const EventSource& source, const ThinningPlan& plan);

/// The last CPU time, and the peak of memory.
std::vector<HostReading> joined_host_readings(const EventSource& source, const ThinningPlan& plan);

/// One allocation up to the peak, and one release down to what is held. Those that last stay.
std::vector<MemoryEvent> joined_memory_events(const EventSource& source, const ThinningPlan& plan,
                                              const LastingRows& lasting);

}  // namespace gpuwhy::recording

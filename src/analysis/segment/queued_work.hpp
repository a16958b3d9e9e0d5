#pragma once

#include "model/event_source.hpp"

namespace gpuwhy {

/// Until when within `time` a GPU, or any, went on starting what the process had launched before.
Nanos end_of_queued_work(const EventSource& source, ProcessId process, std::optional<GpuId> gpu,
                         Interval time);

}  // namespace gpuwhy

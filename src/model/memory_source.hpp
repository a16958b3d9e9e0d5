#pragma once

#include <vector>

#include "model/event_source.hpp"

namespace gpuwhy {

/// A whole run in memory, with rows in any order.
struct EventTables {
  Catalog catalog;
  std::vector<GpuOp> ops;
  std::vector<HostCall> calls;
  std::vector<Range> ranges;
  std::vector<StackSample> stack_samples;
  std::vector<MemoryEvent> memory_events;
  std::vector<Hole> holes;
  std::vector<GpuReading> gpu_readings;
  std::vector<HostReading> host_readings;
  std::vector<L2Call> l2_calls;
  std::vector<ViewCall> view_calls;
};

/// Sorts the tables and serves them.
std::unique_ptr<EventSource> make_memory_source(EventTables tables);

}  // namespace gpuwhy

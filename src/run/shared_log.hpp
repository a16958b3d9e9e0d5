#pragma once

#include <memory>
#include <vector>

#include "model/interval.hpp"
#include "support/file_descriptor.hpp"
#include "tracer/shared/shared_memory.hpp"

namespace gpuwhy {

/// Throws InputError if the file holds none.
std::shared_ptr<wire::SharedMemory> map_shared_memory(const FileDescriptor& file);

/// What a process did after its last message. Times are on the wire's clock.
struct UnsentLaunches {
  std::vector<LoggedStep> steps;
  /// When CUPTI was last detached, unless it came back, and all launches since.
  Nanos detached_at = 0;
  std::uint64_t launches = 0;
};

/// For a process that lived within `life`, and has ended. It may have written anything.
UnsentLaunches read_unsent_launches(wire::SharedMemory& shared, Interval life);

}  // namespace gpuwhy

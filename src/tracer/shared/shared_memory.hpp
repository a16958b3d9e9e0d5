#pragma once

#include "support/file_descriptor.hpp"
#include "tracer/shared/launch_buffer.hpp"
#include "tracer/shared/row_ring.hpp"
#include "tracer/shared/sampling_page.hpp"
#include "tracer/shared/step_log.hpp"

namespace gpuwhy::wire {

/// A process's launches and steps, without those that are still in its LaunchBuffer.
struct LaunchTotals {
  std::atomic<std::uint64_t> launches;
  StepLog steps;

  /// When CUPTI was detached, or 0 while it is attached, and the launches by then.
  std::atomic<Nanos> detached_at;
  std::atomic<std::uint64_t> launches_before_detaching;
};

/// What a traced process shares with `run`, so that it outlasts SIGKILL and `_exit`. It starts as
/// zeros, and its descriptor comes with the first Hello.
struct SharedMemory {
  LaunchBuffer buffer;
  LaunchTotals totals;
  SamplingPage sampling;
  RowRing rows;

  /// Changes with each CUDA call, and is odd inside one.
  std::uint32_t last_call() const {
    const auto buffered = static_cast<std::uint32_t>(buffer.reserved() << 1);
    return (sampling.last_call + buffered) | (buffer.is_in_call() ? 1 : 0);
  }
};

/// Never unmapped. Where the system refuses to share memory, `file` stays closed.
SharedMemory& make_shared_memory(FileDescriptor& file);

}  // namespace gpuwhy::wire

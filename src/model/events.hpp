#pragma once

#include <array>
#include <cstdint>

namespace gpuwhy {

/// A duration, or a time since the start of the run, in nanoseconds.
using Nanos = std::int64_t;

constexpr Nanos microsecond = 1'000;
constexpr Nanos millisecond = 1'000'000;
constexpr Nanos second = 1'000'000'000;

constexpr double to_seconds(Nanos time) { return static_cast<double>(time) / second; }

// Positions in the lists of a Catalog.
using NameId = std::uint32_t;
using StackId = std::uint32_t;
using GpuId = std::uint16_t;
using ProcessId = std::uint16_t;

/// Tells the threads of one process apart, and means nothing else.
using ThreadId = std::uint32_t;

/// Joins a call to the operations that it launched, within one process. 0 where unknown.
using Correlation = std::uint32_t;

/// Correlations count up, and wrap around within a day of a busy job.
constexpr bool is_later(Correlation one, Correlation other) {
  return static_cast<std::int32_t>(one - other) > 0;
}

// The enumerators' values below are stored in recordings: append, never renumber.

enum class OpKind : std::uint8_t { kernel, copy, memset };

enum class CopyDirection : std::uint8_t {
  unknown,
  host_to_device,
  device_to_host,
  device_to_device,
  peer_to_peer,
  host_to_host,
};

struct LaunchShape {
  std::array<std::uint32_t, 3> grid{};  ///< Zeros where unknown.
  std::array<std::uint16_t, 3> block{};
  std::uint16_t registers_per_thread = 0;
  std::uint32_t shared_bytes = 0;

  bool operator==(const LaunchShape&) const = default;
};

/// Work that ran on a GPU.
struct GpuOp {
  Nanos start = 0;
  Nanos end = 0;
  std::uint64_t bytes = 0;  ///< Copies and memsets.
  NameId name = 0;          ///< Kernels, demangled.
  Correlation correlation = 0;
  std::uint32_t stream = 0;
  LaunchShape shape;
  ProcessId process = 0;
  GpuId gpu = 0;
  OpKind kind = OpKind::kernel;
  CopyDirection direction = CopyDirection::unknown;
  bool pageable = false;  ///< A copy from or to host memory that is not pinned.
  bool in_graph = false;

  bool operator==(const GpuOp&) const = default;
};

enum class CallKind : std::uint8_t {
  other,
  launch,
  graph_launch,
  async_copy,
  blocking_copy,
  memset,
  sync,        ///< Blocks the host until the GPU has caught up.
  allocation,  ///< Allocating, freeing, mapping or pinning memory.
  compile,     ///< Creating a context, loading or compiling code, instantiating a graph.
  tracer,      ///< The profiler's own work on a thread of the job.
  queue_full,  ///< Blocked because the GPU's command queue was full.
};

/// Time that a host thread spent in CUDA. The last three kinds may lie inside another call.
struct HostCall {
  Nanos start = 0;
  Nanos end = 0;
  NameId name = 0;
  Correlation correlation = 0;
  ThreadId thread = 0;
  ProcessId process = 0;
  CallKind kind = CallKind::other;

  bool operator==(const HostCall&) const = default;
};

enum class RangeKind : std::uint8_t {
  annotation,          ///< NVTX, or torch.profiler's record_function and ProfilerStep.
  framework_operator,  ///< Such as aten::mm.
};

struct Range {
  Nanos start = 0;
  Nanos end = 0;
  NameId name = 0;
  ThreadId thread = 0;
  ProcessId process = 0;
  RangeKind kind = RangeKind::annotation;

  bool operator==(const Range&) const = default;
};

/// Where a thread was. A Python sample is asked for at `start` and taken at `end`, when the
/// interpreter let go of its lock. A native sample is taken inside the call `correlation`.
struct StackSample {
  Nanos start = 0;
  Nanos end = 0;
  StackId stack = 0;
  Correlation correlation = 0;
  ThreadId thread = 0;
  ProcessId process = 0;
  bool main_thread = false;

  bool operator==(const StackSample&) const = default;
};

enum class MemoryKind : std::uint8_t { device, pinned, managed };

/// Memory that was allocated or released.
struct MemoryEvent {
  Nanos start = 0;
  std::uint64_t bytes = 0;
  ProcessId process = 0;
  GpuId gpu = 0;
  MemoryKind kind = MemoryKind::device;
  bool released = false;

  bool operator==(const MemoryEvent&) const = default;
};

enum class HoleReason : std::uint8_t {
  dropped,         ///< Records were lost, or came without valid times.
  switched_off,    ///< Between two windows of tracing.
  other_profiler,  ///< Another tool had the records.
  damaged,         ///< The file's chunk for this time is unreadable.
  cut,             ///< The process or the file ended before its records arrived.
};

/// Time in which a process may have run operations that the trace lacks.
struct Hole {
  Nanos start = 0;
  Nanos end = 0;
  std::uint64_t lost_records = 0;
  ProcessId process = 0;
  HoleReason reason = HoleReason::dropped;
  /// Set for a pause, whose times are the host's: the last launch that was traced before it.
  Correlation correlation = 0;
  std::uint64_t launches = 0;  ///< Calls that submitted work during a pause.

  bool is_pause() const { return correlation != 0; }

  bool operator==(const Hole&) const = default;
};

}  // namespace gpuwhy

#pragma once

#include <array>
#include <cstdint>

namespace gpuwhy {

/// A duration, or a time since the start of the run, in nanoseconds.
using Nanos = std::int64_t;

constexpr Nanos microsecond = 1'000;
constexpr Nanos millisecond = 1'000'000;
constexpr Nanos second = 1'000'000'000;

/// Times lie within this of 0, so sums of a few cannot overflow.
constexpr Nanos max_time = Nanos{1} << 56;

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

/// Names a table in recordings. model/tables.hpp says what a row type declares.
using TableNumber = std::uint16_t;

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

/// Why the driver moved pages of unified memory. No launch stands behind such a copy.
enum class Migration : std::uint8_t {
  none,
  fault,  ///< A kernel or the host touched a page that was elsewhere, or one near it.
  other,  ///< The job asked for it, or the driver made room.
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
  Migration migration = Migration::none;

  static constexpr TableNumber table = 1;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.gpu);
    column(10, row.kind);
    column(11, row.name);
    column(12, row.stream);
    column(13, row.bytes);
    column(14, row.direction);
    column(15, row.pageable);
    column(16, row.in_graph);
    column(17, row.shape.grid[0]);
    column(18, row.shape.grid[1]);
    column(19, row.shape.grid[2]);
    column(20, row.shape.block[0]);
    column(21, row.shape.block[1]);
    column(22, row.shape.block[2]);
    column(23, row.shape.registers_per_thread);
    column(24, row.shape.shared_bytes);
    column(25, row.migration);
  }
  bool make_known() {
    if (direction > CopyDirection::host_to_host) direction = CopyDirection::unknown;
    if (migration > Migration::other) migration = Migration::other;
    return kind <= OpKind::memset;
  }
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

  static constexpr TableNumber table = 2;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.thread);
    column(10, row.kind);
    column(11, row.name);
  }
  bool make_known() {
    if (kind > CallKind::queue_full) kind = CallKind::other;
    return true;
  }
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
  bool is_backward = false;  ///< A node of PyTorch's backward pass.
  /// Autograd's sequence number plus 1, or 0. A node has that of the operator that made it, which
  /// earlier operators of that thread that made no node have too.
  std::uint32_t sequence = 0;
  NameId inputs = 0;  ///< As model/matrix_operators.hpp says.

  static constexpr TableNumber table = 3;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.thread);
    column(10, row.kind);
    column(11, row.name);
    column(12, row.is_backward);
    column(13, row.sequence);
    column(14, row.inputs);
  }
  bool make_known() { return kind <= RangeKind::framework_operator; }
  bool operator==(const Range&) const = default;
};

/// Where a thread was. The sample was asked for at `start` and taken at `end`: inside the call
/// `correlation` or, without one, by the clock.
struct StackSample {
  Nanos start = 0;
  Nanos end = 0;
  StackId stack = 0;
  Correlation correlation = 0;
  ThreadId thread = 0;
  ProcessId process = 0;
  bool main_thread = false;
  /// These two: only between trace windows, where samples are uneven. Whether the process has made
  /// no CUDA call for some milliseconds, and how much of such time the sample stands for.
  bool in_pause = false;
  std::uint32_t weight_us = 0;

  /// Between two samples of a thread that runs. One with a larger weight was joined by thinning.
  static constexpr Nanos longest_interval = 400 * millisecond;

  static constexpr TableNumber table = 4;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.thread);
    column(10, row.stack);
    column(11, row.main_thread);
    column(12, row.in_pause);
    column(13, row.weight_us);
  }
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
  Correlation call = 0;       ///< That made an allocation. 0 where unknown.
  std::uint64_t address = 0;  ///< Joins a release to its allocation. 0 where unknown.

  static constexpr TableNumber table = 5;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.gpu);
    column(10, row.kind);
    column(11, row.bytes);
    column(12, row.released);
    column(13, row.call);
    column(14, row.address);
  }
  bool make_known() { return kind <= MemoryKind::managed; }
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
  std::uint64_t launches = 0;          ///< Calls that submitted work during a pause.
  std::uint64_t thinned_launches = 0;  ///< Those of them that were traced, and dropped later.

  bool is_pause() const { return correlation != 0; }

  static constexpr TableNumber table = 6;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.reason);
    column(10, row.lost_records);
    column(11, row.launches);
    column(12, row.thinned_launches);
  }
  bool make_known() {
    if (reason > HoleReason::cut) reason = HoleReason::dropped;
    return true;
  }
  bool operator==(const Hole&) const = default;
};

}  // namespace gpuwhy

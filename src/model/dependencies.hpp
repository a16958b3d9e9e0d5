#pragma once

#include "model/events.hpp"

// What a job's calls wait for, beyond the order of one thread and of one stream.
namespace gpuwhy {

/// The values are stored in recordings.
enum class DependencyKind : std::uint8_t {
  event_record,  ///< `event` now stands for the work launched into `stream` so far.
  stream_wait,   ///< Work launched into `stream` from now on waits for `event`.
  event_sync,    ///< The calling thread waits for `event`.
  stream_sync,   ///< The calling thread waits for `stream`.
  device_sync,   ///< The calling thread waits for all streams.
};

/// Its correlation places it among its process's launches, and joins a sync to its HostCall.
struct Dependency {
  Nanos start = 0;  ///< On the host: when the call was made, or within milliseconds of that.
  std::uint64_t event = 0;  ///< Tells one process's events apart. A wait means its latest record.
  Correlation correlation = 0;
  std::uint32_t stream = 0;  ///< As in GpuOp.
  ProcessId process = 0;
  DependencyKind kind = DependencyKind::event_record;

  static constexpr TableNumber table = 11;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.kind);
    column(10, row.stream);
    column(11, row.event);
  }
  bool make_known() const { return kind <= DependencyKind::device_sync; }
  bool operator==(const Dependency&) const = default;
};

}  // namespace gpuwhy

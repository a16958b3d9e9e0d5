#pragma once

#include <optional>
#include <vector>

#include "analysis/host/blame.hpp"
#include "model/idle_cause.hpp"

namespace gpuwhy {

/// Below this size the driver needs no staging, and a copy's cost is its round trip.
constexpr std::uint64_t bulk_copy_bytes = 64 << 10;

inline bool is_bulk(const GpuOp& op, CopyDirection direction) {
  return op.direction == direction && op.bytes >= bulk_copy_bytes;
}

/// Time in which a GPU ran nothing.
struct Gap {
  Interval time;
  const GpuOp& before;  ///< The operation that ended last.
  std::optional<ThreadId> thread_before;
  const GpuOp& after;
  const Launch* launch;  ///< Of `after`, or null.
};

struct IdlePiece {
  IdleCause cause;
  Nanos length;
  BlameInterval blamed;
};

/// In place: copying a piece that has just been put together stalls the processor.
inline void add_piece(std::vector<IdlePiece>& pieces, IdleCause cause, Nanos length,
                      BlameInterval blamed) {
  IdlePiece& piece = pieces.emplace_back();
  piece.cause = cause;
  piece.length = length;
  piece.blamed.time = blamed.time;
  piece.blamed.thread = blamed.thread;
  piece.blamed.process = blamed.process;
}

}  // namespace gpuwhy

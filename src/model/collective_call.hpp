#pragma once

#include <string_view>

#include "model/events.hpp"

namespace gpuwhy {

enum class CollectiveKind : std::uint8_t {
  all_reduce,
  all_gather,
  reduce_scatter,
  all_to_all,
  broadcast,
  reduce,
  gather,
  scatter,
  send_recv,
  other,
};

/// Knows the spellings of NCCL's functions and kernels, and PyTorch's.
CollectiveKind collective_named(std::string_view name);

/// "all-reduce".
std::string_view name_of(CollectiveKind kind);

/// A call of a collective on the host, until its kernel was launched. Calls of one kind and
/// communicator in one of NCCL's groups share a kernel, and so a row.
struct CollectiveCall {
  Nanos start = 0;
  Nanos end = 0;
  std::uint64_t communicator = 0;  ///< The same on all its ranks. 0 where unknown.
  /// The same on all ranks, and 0 where unknown. In a recording, it is the number of calls of this
  /// name that the communicator has had, this one included.
  std::uint64_t order = 0;
  std::uint64_t bytes = 0;      ///< Of the whole array. 0 where unknown.
  NameId name = 0;              ///< For `collective_named`.
  Correlation correlation = 0;  ///< Without one, its thread launched the kernel in its time.
  ThreadId thread = 0;
  std::uint32_t ranks = 0;  ///< Of the communicator. 0 where unknown.
  ProcessId process = 0;
  bool is_part = false;  ///< `bytes` are only one rank's part of the array.

  /// Between trace windows, a recording has only so many calls of each name and communicator before
  /// each such time without any.
  static constexpr std::size_t most_before_silence = 128;
  static constexpr Nanos silence = 2 * second;

  static constexpr TableNumber table = 18;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.thread);
    column(10, row.name);
    column(11, row.communicator);
    column(12, row.bytes);
    column(13, row.order);
    column(14, row.ranks);
    column(15, row.is_part);
  }
  bool operator==(const CollectiveCall&) const = default;
};

}  // namespace gpuwhy

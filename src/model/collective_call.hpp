#pragma once

#include "model/events.hpp"

namespace gpuwhy {

/// A call of a collective, on the host.
struct CollectiveCall {
  Nanos start = 0;
  Nanos end = 0;
  std::uint64_t communicator = 0;  ///< The same on all its ranks. 0 where unknown.
  std::uint64_t bytes = 0;
  NameId name = 0;
  ThreadId thread = 0;
  ProcessId process = 0;

  static constexpr TableNumber table = 18;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.thread);
    column(10, row.name);
    column(11, row.communicator);
    column(12, row.bytes);
  }
  bool operator==(const CollectiveCall&) const = default;
};

}  // namespace gpuwhy

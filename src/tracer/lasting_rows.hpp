#pragma once

#include <mutex>

#include "tracer/shared/row_ring.hpp"

namespace gpuwhy {

/// Puts rows where `run` finds them even if the process dies next. Thread-safe.
class LastingRows {
 public:
  explicit LastingRows(wire::RowRing& ring) : ring_{ring} {}

  /// A row that is refused must go through the socket.
  template <class Row>
  bool offer(const Row& row) {
    const std::lock_guard lock{mutex_};
    return ring_.offer(row);
  }

 private:
  std::mutex mutex_;
  wire::RowRing& ring_;
};

}  // namespace gpuwhy

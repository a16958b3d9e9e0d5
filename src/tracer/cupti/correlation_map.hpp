#pragma once

#include <atomic>

#include "model/events.hpp"

namespace gpuwhy {

/// Keeps correlation ids rising while CUPTI comes and goes, whatever number it starts from each
/// time. Until it first goes, they are its own. Thread-safe.
class CorrelationMap {
 public:
  Correlation of_cupti(Correlation id) {
    if (id == 0) return 0;
    if (std::int64_t expected = unknown; offset_ == unknown)
      offset_.compare_exchange_strong(expected, Correlation(last_ + margin - id));
    return id + Correlation(offset_);
  }

  /// A call has this id, from `of_cupti`.
  void note(Correlation id) {
    if (is_later(id, last_)) last_.store(id, std::memory_order_relaxed);
  }

  /// The first of `count` ids, for calls that CUPTI does not see.
  Correlation next(Correlation count = 1) {
    return last_.fetch_add(count, std::memory_order_relaxed) + 1;
  }

  void on_detach() {
    last_ += margin;
    offset_ = unknown;
  }

 private:
  static constexpr std::int64_t unknown = -1;
  /// Threads show their ids out of order.
  static constexpr Correlation margin = 4096;

  std::atomic<std::int64_t> offset_ = 0;
  std::atomic<Correlation> last_ = 0;
};

}  // namespace gpuwhy

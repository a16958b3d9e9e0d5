#pragma once

#include <algorithm>
#include <vector>

#include "model/event_source.hpp"

namespace gpuwhy::perfetto {

/// Reads a table in order of start, and of rows with one start the longest first, so that a row
/// comes before those within it.
template <class Row>
class OuterFirst {
 public:
  static constexpr Nanos never = max_time + 1;

  explicit OuterFirst(Rows<Row> rows) : cursor_{std::move(rows)} { refill(); }

  Nanos next_start() const { return tied_.empty() ? never : tied_.back().start; }

  Row take() {
    const Row row = tied_.back();
    tied_.pop_back();
    if (tied_.empty()) refill();
    return row;
  }

 private:
  static constexpr std::size_t most_tied = 4096;

  void refill() {
    const Row* row = cursor_.next();
    for (; row != nullptr; row = tied_.size() < most_tied ? cursor_.next(row->start) : nullptr) {
      tied_.push_back(*row);
    }
    if (tied_.size() < 2) return;
    std::stable_sort(tied_.begin(), tied_.end(),
                     [](const Row& a, const Row& b) { return a.end > b.end; });
    std::reverse(tied_.begin(), tied_.end());
  }

  Cursor<Row> cursor_;
  std::vector<Row> tied_;  ///< The next row last.
};

}  // namespace gpuwhy::perfetto

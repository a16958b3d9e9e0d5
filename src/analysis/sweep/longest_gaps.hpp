#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>

#include "model/events.hpp"

namespace gpuwhy {

/// Tells one-off stalls, such as a library's start, from a loss that recurs.
class LongestGaps {
 public:
  void add(Nanos length) {
    if (length <= longest_.back()) return;
    longest_.back() = length;
    std::sort(longest_.begin(), longest_.end(), std::greater{});
  }

  /// What the longest took beyond the next. Where nothing repeats, start-up is among the gaps, so
  /// three may be one-offs. A single step cannot show what recurs.
  Nanos one_off_time(std::uint64_t steps) const {
    if (steps == 1) return 0;
    const std::size_t usual = steps > 0 ? 1 : longest_.size() - 1;
    Nanos excess = 0;
    for (std::size_t i = 0; i < usual; ++i) excess += longest_[i] - longest_[usual];
    return excess;
  }

 private:
  std::array<Nanos, 4> longest_{};
};

}  // namespace gpuwhy

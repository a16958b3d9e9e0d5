#pragma once

#include "model/events.hpp"

namespace gpuwhy {

/// A step outside trace windows, by the host's clock: from one launch of a kernel that comes once
/// in each step to the next.
struct LoggedStep {
  Nanos start = 0;
  Nanos end = 0;
  std::uint32_t launches = 0;
  std::uint32_t steps = 0;  ///< That it was drawn from at random, and so stands for.
  ProcessId process = 0;

  Nanos length() const { return end - start; }

  static constexpr TableNumber table = 23;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.launches);
    column(10, row.steps);
  }
  bool operator==(const LoggedStep&) const = default;
};

}  // namespace gpuwhy

#pragma once

#include <iosfwd>
#include <limits>
#include <string>

namespace gpuwhy {

/// The three headline figures. Each is NaN where it is unknown.
struct PerformanceStats {
  static constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

  double gpu_utilization = unknown;  ///< The share of time with work on the GPU, 0 to 1.
  double memory_usage = unknown;     ///< The peak share of its memory, 0 to 1.
  double throughput = unknown;       ///< Operations a second.

  /// One line for each figure, with no final newline.
  std::string generate_report() const;

  /// Two unknown figures are equal, so that a copy always equals its original.
  bool operator==(const PerformanceStats& other) const;
};

std::ostream& operator<<(std::ostream& stream, const PerformanceStats& stats);

}  // namespace gpuwhy

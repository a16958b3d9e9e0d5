#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace gpuwhy {

/// A median with its 95% confidence interval.
struct MedianEstimate {
  double median = 0;
  double low = 0;
  double high = 0;
};

/// With fewer values even their whole range is less than a 95% interval.
inline constexpr std::size_t fewest_values_for_interval = 6;

/// By the sign test, which assumes no distribution: timings have outliers on one side.
inline MedianEstimate estimate_median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  const std::size_t count = values.size();
  std::size_t outside = 0;
  double chance = std::pow(0.5, static_cast<double>(count));
  for (double tail = chance;; ++outside) {
    chance *= static_cast<double>(count - outside) / static_cast<double>(outside + 1);
    tail += chance;
    if (tail > 0.025) break;
  }
  return {.median = (values[(count - 1) / 2] + values[count / 2]) / 2,
          .low = values[outside],
          .high = values[count - 1 - outside]};
}

}  // namespace gpuwhy

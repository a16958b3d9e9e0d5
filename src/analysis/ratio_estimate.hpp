#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>

#include "analysis/student_t.hpp"

namespace gpuwhy {

/// The ratio of two sums, with its error from how the samples' own ratios spread.
class RatioEstimate {
 public:
  struct Sample {
    double value = 0;
    double base = 0;

    double ratio() const { return value / base; }
  };

  void add(const Sample& sample) {
    ++count_;
    sum_ = {sum_.value + sample.value, sum_.base + sample.base};
    squares_ = {squares_.value + sample.value * sample.value,
                squares_.base + sample.base * sample.base};
    products_ += sample.value * sample.base;
  }

  double base() const { return sum_.base; }
  double ratio() const { return sum_.ratio(); }

  /// Half the width of the 95% interval, as a share of the ratio.
  std::optional<double> relative_margin() const {
    if (count_ < 2 || sum_.value <= 0) return std::nullopt;
    const double residuals = squares_.value - ratio() * (2 * products_ - ratio() * squares_.base);
    const double variance = std::max(0.0, residuals) * double(count_) / double(count_ - 1);
    return student_t(count_ - 1) * std::sqrt(variance) / sum_.value;
  }

 private:
  std::size_t count_ = 0;
  Sample sum_;
  Sample squares_;
  double products_ = 0;
};

}  // namespace gpuwhy

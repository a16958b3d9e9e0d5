#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <optional>

namespace gpuwhy {

/// The factor on a standard error for a 95% interval.
inline double student_t(std::size_t degrees) {
  constexpr double table[] = {12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26};
  return degrees <= std::size(table) ? table[degrees - 1] : 1.96 + 2.7 / double(degrees);
}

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

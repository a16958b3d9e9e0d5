#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "tracer/windows/schedule.hpp"

namespace gpuwhy {

/// Notices that a job has come to launch more slowly than it did after its last trace window.
class PaceWatch {
 public:
  explicit PaceWatch(const Moment& window_end) : since_{window_end} {}

  bool has_slowed(const Moment& now, std::uint32_t step_launches) {
    const std::uint64_t launches = now.launches - since_.launches;
    const Nanos time = now.time - since_.time;
    if (time < least_stretch || launches < least_steps * std::max(step_launches, 1U)) return false;
    since_ = now;
    const double ns = double(time) / double(launches);
    if (!usual_ns_) usual_ns_ = ns;
    // One slow stretch may hold a save.
    const bool is_slow = ns > least_slowdown * *usual_ns_;
    return std::exchange(was_slow_, is_slow) && is_slow;
  }

 private:
  static constexpr double least_slowdown = 1.1;
  /// A stretch ends anywhere in a step, which must matter far less than that.
  static constexpr std::uint64_t least_steps = 40;
  static constexpr Nanos least_stretch = 2 * second;

  Moment since_;
  std::optional<double> usual_ns_;  ///< For each launch.
  bool was_slow_ = false;
};

}  // namespace gpuwhy

#pragma once

#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "model/logged_step.hpp"
#include "tracer/scramble.hpp"

namespace gpuwhy::wire {

/// Times every step. Of those between two harvests it keeps the slowest, and a random one of each
/// group of like length, so that short steps cost the recording little.
class StepLog {
 public:
  /// A step ends, and the next begins, with the process's launch of that number.
  void add_boundary(Nanos time, std::uint64_t launch) {
    const std::uint64_t opening = std::exchange(opening_launch_, launch);
    LoggedStep step{std::exchange(opened_, time), time, std::uint32_t(launch - opening), 1};
    // Threads may arrive out of order.
    if (opening == 0 || opening >= launch || step.start >= step.end) return;
    if (step.length() > slowest_.length()) std::swap(step, slowest_);
    if (step.steps == 0) return;
    // The exponent and two more bits make four groups for each doubling.
    const std::uint64_t group = std::bit_cast<std::uint64_t>(double(step.length())) >> 50;
    LoggedStep& other = others_[group % others_.size()];
    step.steps = ++other.steps;
    if (scrambled(launch) % step.steps == 0) other = step;
  }

  /// The step under way is not to be timed.
  void drop_open_step() { opening_launch_ = 0; }

  std::vector<LoggedStep> harvest() {
    std::vector<LoggedStep> rows;
    if (const LoggedStep row = std::exchange(slowest_, {}); row.steps > 0) rows.push_back(row);
    for (LoggedStep& other : others_) {
      if (other.steps > 0) rows.push_back(std::exchange(other, {}));
    }
    return rows;
  }

  Nanos opened() const { return opened_; }

 private:
  Nanos opened_ = 0;
  std::uint64_t opening_launch_ = 0;  ///< 0 while no step is open.
  LoggedStep slowest_;
  std::array<LoggedStep, 64> others_;
};

}  // namespace gpuwhy::wire

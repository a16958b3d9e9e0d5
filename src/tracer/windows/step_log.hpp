#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "model/logged_step.hpp"

namespace gpuwhy {

/// Times every step. Of those between two harvests it keeps the slowest, and a random one of each
/// group of like length, so that short steps cost the recording little. Thread-safe.
class StepLog {
 public:
  /// A step ends, and the next begins, with the process's launch of that number.
  [[gnu::cold, gnu::noinline]] void add_boundary(Nanos time, std::uint64_t launch) noexcept;

  /// The step under way is not to be timed.
  void drop_open_step();

  std::vector<LoggedStep> harvest();

 private:
  std::mutex mutex_;
  Nanos opened_ = 0;
  std::uint64_t opening_launch_ = 0;  ///< 0 while no step is open.
  LoggedStep slowest_;
  std::array<LoggedStep, 64> others_;
};

}  // namespace gpuwhy

#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "tracer/windows/step_log.hpp"

namespace gpuwhy {

/// Counts a process's launches, estimates how many make a step, and times the steps. Thread-safe;
/// threads that race only blur the estimate.
class LaunchRhythm {
 public:
  /// `what` tells kernels, or else functions, apart. Returns the count so far.
  std::uint64_t add(std::uintptr_t what);

  /// For one that `add` will be given soon.
  void prefetch(std::uintptr_t what) const;

  std::uint64_t launches() const { return launches_.load(std::memory_order_relaxed); }

  /// The longest distance at which a kernel keeps coming back. 0 where none does.
  std::uint32_t step_launches() const { return longest_rhythm().distance; }

  /// The steps since the last call, which also picks the kernel that ends the next. For one thread.
  std::vector<LoggedStep> harvest_steps();
  void set_timing(bool is_wanted);

 private:
  struct Recurrence {
    std::atomic<std::uint32_t> last = 0;
    std::atomic<std::uint32_t> distance = 0;
    std::atomic<std::uint32_t> regular_since = 0;
  };

  struct Rhythm {
    const Recurrence* kernel = nullptr;
    std::uint32_t distance = 0;
  };

  Rhythm longest_rhythm() const;
  bool is_overdue(const Rhythm& rhythm) const;

  std::atomic<std::uint64_t> launches_ = 0;
  std::atomic<const Recurrence*> step_end_ = nullptr;
  std::atomic<bool> is_timing_ = false;
  Rhythm timed_;
  StepLog steps_;
  std::array<Recurrence, 8192> recurrences_;
};

}  // namespace gpuwhy

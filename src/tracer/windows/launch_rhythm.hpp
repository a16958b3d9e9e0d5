#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>

#include "tracer/shared/shared_memory.hpp"

namespace gpuwhy {

/// Counts a process's launches, estimates how many make a step, and times the steps. Thread-safe;
/// threads that race only blur the estimate.
class LaunchRhythm {
 public:
  explicit LaunchRhythm(wire::LaunchTotals& totals) : totals_{totals} {}

  /// `what` tells kernels, or else functions, apart. Returns the count so far.
  std::uint64_t add(std::uintptr_t what);
  void add_buffered(std::span<const wire::LaunchBuffer::Call> launches);

  std::uint64_t launches() const { return totals_.launches.load(std::memory_order_relaxed); }

  /// The longest distance at which a kernel keeps coming back. 0 where none does.
  std::uint32_t step_launches() const { return longest_rhythm().distance; }

  /// The steps since the last call, which also picks the kernel that ends the next. For one thread.
  std::vector<LoggedStep> harvest_steps();
  void set_timing(bool is_wanted);
  /// The `what` that ends a step, or 0.
  std::uintptr_t step_end() const { return step_end_; }

 private:
  struct Recurrence {
    std::atomic<std::uintptr_t> what = 0;
    std::atomic<std::uint32_t> last = 0;
    std::atomic<std::uint32_t> distance = 0;
    std::atomic<std::uint32_t> regular_since = 0;
  };

  struct Rhythm {
    const Recurrence* kernel = nullptr;
    std::uint32_t distance = 0;
  };

  /// Returns whether that launch ends a step that is to be timed.
  bool note(std::uintptr_t what, std::uint64_t count);
  /// With a `time` of 0, the step is left out.
  void end_step(Nanos time, std::uint64_t count);
  Rhythm longest_rhythm() const;
  bool is_overdue(const Rhythm& rhythm) const;

  wire::LaunchTotals& totals_;
  std::mutex steps_mutex_;
  std::atomic<std::uintptr_t> step_end_ = 0;
  std::atomic<bool> is_timing_ = false;
  Rhythm timed_;
  std::array<Recurrence, 8192> recurrences_;
};

}  // namespace gpuwhy

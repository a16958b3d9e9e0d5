#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "model/events.hpp"

namespace gpuwhy::wire {

/// Launches that have been noted, and nothing more. Any thread adds one without a lock, and one
/// thread at a time takes them. It starts as zeros, and closed.
class LaunchBuffer {
 public:
  static constexpr std::size_t size = 512;

  /// These stand in place of a kernel's name.
  static constexpr std::uintptr_t transfer = 1;
  static constexpr std::uintptr_t no_launch = 2;

  struct Launch {
    std::uintptr_t what = no_launch;
    std::uintptr_t context = 0;
    std::uintptr_t stream = 0;
    Nanos time = 0;  ///< Only of those that end a step.
  };

  class Slot {
   public:
    /// The call has returned.
    void fill(const Launch& launch) {
      context_.store(launch.context, std::memory_order_relaxed);
      stream_.store(launch.stream, std::memory_order_relaxed);
      time_.store(launch.time, std::memory_order_relaxed);
      what_.store(launch.what, std::memory_order_release);
    }

   private:
    friend LaunchBuffer;

    std::atomic<std::uintptr_t> what_;  ///< 0 until the call returns.
    std::atomic<std::uintptr_t> context_;
    std::atomic<std::uintptr_t> stream_;
    std::atomic<Nanos> time_;
  };

  /// For a call that is about to be made. Null if the buffer is closed or full.
  Slot* reserve() {
    std::uint64_t state = state_.load(std::memory_order_relaxed);
    do {
      if (state % 2 == 0 || state / 2 - taken_.load(std::memory_order_acquire) >= size)
        return nullptr;
    } while (!state_.compare_exchange_weak(state, state + 2));
    return &slots_[state / 2 % size];
  }

  bool is_open() const { return state_ % 2 == 1; }
  void open() { state_ |= 1; }
  void close() { state_ &= ~std::uint64_t{1}; }

  std::uint64_t reserved() const { return state_ / 2; }
  bool is_empty() const { return reserved() == taken_; }
  bool is_last_call_open() const {
    return !is_empty() && slots_[(reserved() - 1) % size].what_ == 0;
  }

  /// Gives `use` the launches that have returned, oldest first. They leave the buffer only after
  /// that. Returns how many calls are still open.
  template <class Use>
  int take(std::array<Launch, size>& scratch, const Use& use) {
    const std::uint64_t first = taken_;
    const std::uint64_t count = std::min<std::uint64_t>(reserved() - first, size);
    std::size_t found = 0;
    std::uint64_t freed = 0;
    int open_calls = 0;
    for (std::uint64_t i = 0; i < count; ++i) {
      Slot& slot = slots_[(first + i) % size];
      const std::uintptr_t what = slot.what_.load(std::memory_order_acquire);
      if (what == 0) {
        ++open_calls;
        continue;
      }
      if (what != no_launch) scratch[found++] = {what, slot.context_, slot.stream_, slot.time_};
      // A launch may wait for ever, so those behind it do not wait for it.
      slot.what_.store(open_calls == 0 ? 0 : no_launch, std::memory_order_relaxed);
      if (open_calls == 0) ++freed;
    }
    if (found > 0) use(std::span<const Launch>{scratch.data(), found});
    taken_.store(first + freed, std::memory_order_release);
    return open_calls;
  }

 private:
  /// Twice the slots ever reserved, plus 1 while open.
  alignas(64) std::atomic<std::uint64_t> state_;
  std::atomic<std::uint64_t> taken_;
  alignas(64) std::array<Slot, size> slots_;
};

}  // namespace gpuwhy::wire

#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <span>

#include "model/dependencies.hpp"

namespace gpuwhy::wire {

/// Launches, and the calls that order them, which have been noted and nothing more. Any thread adds
/// one without a lock, and one thread at a time takes them. It starts as zeros, and closed.
class LaunchBuffer {
 public:
  static constexpr std::size_t size = 4096;

  enum class Kind : std::uint8_t { open, nothing, kernel, graph, transfer, wait_start, wait_end };

  /// The subject of all copies and memsets.
  static constexpr std::uintptr_t any_transfer = 1;

  struct Call {
    Kind kind = Kind::nothing;
    DependencyKind dependency{};  ///< Of a wait.
    ThreadId thread = 0;          ///< Likewise.
    std::uintptr_t subject = 0;   ///< A kernel's name, a graph or an event.
    std::uintptr_t context = 0;
    std::uintptr_t stream = 0;
    Nanos time = 0;  ///< Only of launches that end a step.

    bool runs_kernels() const { return kind == Kind::kernel || kind == Kind::graph; }
    bool is_launch() const { return runs_kernels() || kind == Kind::transfer; }
  };

  class Slot {
   public:
    /// The call has returned.
    void fill(const Call& call) {
      dependency_.store(call.dependency, std::memory_order_relaxed);
      thread_.store(call.thread, std::memory_order_relaxed);
      subject_.store(call.subject, std::memory_order_relaxed);
      context_.store(call.context, std::memory_order_relaxed);
      stream_.store(call.stream, std::memory_order_relaxed);
      time_.store(call.time, std::memory_order_relaxed);
      kind_.store(call.kind, std::memory_order_release);
    }

   private:
    friend LaunchBuffer;

    std::atomic<Kind> kind_;
    std::atomic<DependencyKind> dependency_;
    std::atomic<ThreadId> thread_;
    std::atomic<std::uintptr_t> subject_;
    std::atomic<std::uintptr_t> context_;
    std::atomic<std::uintptr_t> stream_;
    std::atomic<Nanos> time_;
  };

  /// For a launch that is about to be made. Null if the buffer is closed or full.
  Slot* reserve() {
    const std::optional<std::uint64_t> place = reserve_if(open_bit);
    if (place) prefetch_for_writing(slots_[(*place + 2) % size]);
    return slot_at(place);
  }

  /// A wait may last, so it holds no slot meanwhile. False if the buffer is closed or full, or
  /// while another thread is in a launch: that has the earlier slot, but may reach the GPU after
  /// the wait.
  bool begin_wait(ThreadId thread) {
    ++waits_;
    const std::optional<std::uint64_t> place = reserve_if(open_bit);
    const bool is_begun = place && are_filled_before(*place);
    if (place)
      slot_at(place)->fill({.kind = is_begun ? Kind::wait_start : Kind::nothing, .thread = thread});
    if (!is_begun) --waits_;
    return is_begun;
  }

  /// Calls `make_room` if the buffer is full. A wait that is then lost vouches for nothing.
  template <class MakeRoom>
  void end_wait(const Call& call, const MakeRoom& make_room) {
    std::optional<std::uint64_t> place = reserve_if(0);
    if (!place) place = (make_room(), reserve_if(0));
    if (place) slot_at(place)->fill(call);
    --waits_;
  }

  bool is_open() const { return (state_ & open_bit) != 0; }
  void open() { state_ |= open_bit; }
  void close() { state_ &= ~open_bit; }

  std::uint64_t reserved() const { return state_ / 2; }
  bool is_empty() const { return reserved() == taken_; }
  int open_waits() const { return waits_; }
  bool is_in_call() const {
    return waits_ != 0 || (!is_empty() && slots_[(reserved() - 1) % size].kind_ == Kind::open);
  }

  /// Gives `use` the calls that have returned, oldest first. They leave the buffer only after
  /// that. Returns how many launches are still open.
  template <class Use>
  int take(std::array<Call, size>& scratch, const Use& use) {
    const std::uint64_t first = taken_;
    const std::uint64_t count = std::min<std::uint64_t>(reserved() - first, size);
    std::size_t found = 0;
    std::uint64_t freed = 0;
    int open_launches = 0;
    for (std::uint64_t i = 0; i < count; ++i) {
      Slot& slot = slots_[(first + i) % size];
      const Kind kind = slot.kind_.load(std::memory_order_acquire);
      if (kind == Kind::open) {
        ++open_launches;
        continue;
      }
      if (kind != Kind::nothing) {
        scratch[found++] = {kind,          slot.dependency_, slot.thread_, slot.subject_,
                            slot.context_, slot.stream_,     slot.time_};
      }
      // A launch may wait for ever, so those behind it do not wait for it.
      slot.kind_.store(open_launches == 0 ? Kind::open : Kind::nothing, std::memory_order_relaxed);
      if (open_launches == 0) ++freed;
    }
    if (found > 0) use(std::span<const Call>{scratch.data(), found});
    taken_.store(first + freed, std::memory_order_release);
    return open_launches;
  }

 private:
  static constexpr std::uint64_t open_bit = 1;

  /// The core that took the slot still has it, and the job's next lock would wait for the store.
  static void prefetch_for_writing([[maybe_unused]] const Slot& slot) {
#if defined(__x86_64__)
    asm("prefetchw %0" : : "m"(slot));
#endif
  }

  std::optional<std::uint64_t> reserve_if(std::uint64_t needed_bits) {
    std::uint64_t state = state_.load(std::memory_order_relaxed);
    do {
      if ((state & needed_bits) != needed_bits ||
          state / 2 - taken_.load(std::memory_order_acquire) >= size) [[unlikely]]
        return std::nullopt;
    } while (!state_.compare_exchange_weak(state, state + 2));
    return state / 2;
  }

  Slot* slot_at(std::optional<std::uint64_t> place) {
    return place ? &slots_[*place % size] : nullptr;
  }

  /// It may also be false of slots that are just being taken.
  bool are_filled_before(std::uint64_t place) {
    for (std::uint64_t at = std::max(filled_.load(), taken_.load()); at < place; ++at) {
      if (slots_[at % size].kind_ == Kind::open) return false;
    }
    filled_.store(place, std::memory_order_release);
    return true;
  }

  /// Twice the slots ever reserved, plus the open bit.
  alignas(64) std::atomic<std::uint64_t> state_;
  std::atomic<std::uint64_t> taken_;
  std::atomic<std::uint64_t> filled_;  ///< No slot before this one is open.
  std::atomic<int> waits_;
  alignas(64) std::array<Slot, size> slots_;
};

}  // namespace gpuwhy::wire

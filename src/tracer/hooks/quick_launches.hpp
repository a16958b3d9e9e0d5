#pragma once

#include <bit>
#include <functional>
#include <mutex>

#include "tracer/scramble.hpp"
#include "tracer/shared/launch_buffer.hpp"
#include "tracer/wire.hpp"
#include "vendor/cuda_queries.hpp"

namespace gpuwhy {

/// The way of most launches and waits between trace windows. The job's own code leaves ours cold in
/// the processor's caches, so a call is only noted, and followed later with many others.
/// Thread-safe.
class QuickLaunches {
 public:
  using Buffer = wire::LaunchBuffer;
  using Follower = std::function<void(std::span<const Buffer::Call>)>;

  /// A destroyed graph's address may become a function's, so their keys differ.
  static std::uintptr_t key_of(CUfunction kernel) { return std::bit_cast<std::uintptr_t>(kernel); }
  static std::uintptr_t key_of(CUgraphExec graph) { return ~std::bit_cast<std::uintptr_t>(graph); }

  QuickLaunches(Buffer& buffer, const CudaLaunchQueries& driver, Follower follower);

  /// What `learn` was told of it, or 0.
  std::uintptr_t subject_of(std::uintptr_t key) const {
    const std::size_t mask = mask_.load(std::memory_order_relaxed);
    for (std::size_t i = scrambled(key), tries = 0; tries <= mask; ++i, ++tries) {
      const Known& known = known_[i & mask];
      const std::uintptr_t own = known.key.load(std::memory_order_acquire);
      if (own == key) [[likely]]
        return known.subject.load(std::memory_order_relaxed);
      if (own == 0) break;
    }
    return 0;
  }

  /// The runtime has just asked the same, so before a launch this is still in the caches.
  CUcontext current_context() const {
    CUcontext context = nullptr;
    current_context_(&context);
    return context;
  }

  /// Null if the launch must be heard as any other call. Else the slot must be filled after it.
  Buffer::Slot* begin_launch() { return is_late() ? nullptr : buffer_.reserve(); }
  bool is_timed(std::uintptr_t subject) const {
    return subject == timed_.load(std::memory_order_relaxed);
  }

  /// Likewise for a call that orders work. If true, `end_wait` must follow it.
  bool begin_wait(ThreadId thread) { return !is_late() && buffer_.begin_wait(thread); }
  void end_wait(const Buffer::Call& call) {
    buffer_.end_wait(call, [this] { catch_up(); });
  }

  /// The launches of that kernel or graph need no stack any more, and its name is kept.
  void learn(std::uintptr_t key, std::uintptr_t subject);
  /// Handles may now stand for other kernels.
  void forget_kernels();

  /// Opens or closes the way, as `is_allowed` says. Call it after each change of that.
  template <class Condition>
  void allow_if(const Condition& is_allowed) {
    if (!buffer_.is_open() && is_allowed()) buffer_.open();
    // Another thread may have changed the condition just before it opened.
    if (buffer_.is_open() && !is_allowed()) buffer_.close();
  }

  static constexpr Nanos no_deadline = INT64_MAX;
  /// No call takes this way from then on.
  void set_deadline(Nanos time) { deadline_ = time; }
  /// Those launches get their time.
  void set_timed(std::uintptr_t subject) { timed_ = subject; }

  /// Passes the calls so far to the follower. Returns how many threads are still inside one.
  int catch_up() noexcept;

  /// Closes the way and catches up. False if a thread is still inside a call after `timeout`.
  bool close(Nanos timeout);

 private:
  struct Known {
    std::atomic<std::uintptr_t> key = 0;
    std::atomic<std::uintptr_t> subject = 0;
  };

  bool is_late() const {
    const Nanos deadline = deadline_.load(std::memory_order_relaxed);
    if (deadline == no_deadline) [[likely]]
      return false;
    return wire::now() >= deadline;
  }
  void clear();

  alignas(64) Buffer& buffer_;
  const Required<decltype(cuCtxGetCurrent)> current_context_;
  std::atomic<Nanos> deadline_ = no_deadline;
  std::atomic<std::uintptr_t> timed_ = 0;
  /// Of the part of `known_` that is in use. It grows with need, since each page costs time.
  std::atomic<std::size_t> mask_ = 127;
  /// By open addressing, and never full.
  std::array<Known, 1024> known_;

  const Follower follower_;
  std::mutex mutex_;
  std::size_t known_count_ = 0;
  Nanos next_clearing_ = 0;
  std::array<Buffer::Call, Buffer::size> scratch_;
};

}  // namespace gpuwhy

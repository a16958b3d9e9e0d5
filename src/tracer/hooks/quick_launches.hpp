#pragma once

#include <functional>
#include <mutex>

#include "tracer/failures/stream_key.hpp"
#include "tracer/scramble.hpp"
#include "tracer/shared/launch_buffer.hpp"
#include "tracer/wire.hpp"
#include "vendor/cuda_queries.hpp"

namespace gpuwhy {

/// The way of most launches between trace windows. The job's own code leaves ours cold in the
/// processor's caches, so a launch is only noted, and followed later with many others. Thread-safe.
class QuickLaunches {
 public:
  using Buffer = wire::LaunchBuffer;
  using Follower = std::function<void(std::span<const Buffer::Launch>)>;

  QuickLaunches(Buffer& buffer, const CudaLaunchQueries& driver, Follower follower);

  /// What `learn` was told of it, or 0.
  std::uintptr_t name_of(CUfunction function) const {
    for (std::size_t i = place_of(function);; i = (i + 1) % kernels_.size()) {
      const CUfunction known = kernels_[i].function.load(std::memory_order_acquire);
      if (known == nullptr) return 0;
      if (known == function) return kernels_[i].name.load(std::memory_order_relaxed);
    }
  }

  /// Null if the call must be heard as any other. Else `end` must follow it.
  Buffer::Slot* begin() {
    const Nanos deadline = deadline_.load(std::memory_order_relaxed);
    if (deadline != no_deadline && wire::now() >= deadline) [[unlikely]]
      return nullptr;
    return buffer_.reserve();
  }

  void end(Buffer::Slot& slot, std::uintptr_t what, CUstream stream) const {
    CUcontext context = nullptr;
    if (what > Buffer::no_launch) current_context_(&context);
    const bool is_timed = what == timed_.load(std::memory_order_relaxed);
    slot.fill({what, reinterpret_cast<std::uintptr_t>(context),
               stream_in_context(stream, context).key, is_timed ? wire::now() : 0});
  }

  /// That kernel's launches need no stack any more, and its name is kept.
  void learn(CUfunction function, const char* name);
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
  /// No launch takes this way from then on.
  void set_deadline(Nanos time) { deadline_ = time; }
  /// Those launches get their time.
  void set_timed(std::uintptr_t what) { timed_ = what; }

  /// Passes the launches so far to the follower. Returns how many threads are still inside one.
  int catch_up() noexcept;

  /// Closes the way and catches up. False if a thread is still inside a launch after `patience`.
  bool close(Nanos patience);

 private:
  struct Kernel {
    std::atomic<CUfunction> function = nullptr;
    std::atomic<std::uintptr_t> name = 0;
  };

  void clear();
  std::size_t place_of(CUfunction function) const {
    return scrambled(reinterpret_cast<std::uintptr_t>(function)) % kernels_.size();
  }

  alignas(64) Buffer& buffer_;
  const Required<decltype(cuCtxGetCurrent)> current_context_;
  std::atomic<Nanos> deadline_ = no_deadline;
  std::atomic<std::uintptr_t> timed_ = 0;
  /// By open addressing, and never full.
  std::array<Kernel, 1024> kernels_;

  const Follower follower_;
  std::mutex mutex_;
  std::size_t kernel_count_ = 0;
  Nanos next_clearing_ = 0;
  std::array<Buffer::Launch, Buffer::size> scratch_;
};

}  // namespace gpuwhy

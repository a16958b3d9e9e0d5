#include "tracer/hooks/quick_launches.hpp"

#include <thread>

#include "tracer/guest.hpp"

namespace gpuwhy {
namespace {

/// An autotuner's trials must not keep later kernels out. But a step with more kernels than fit
/// would clear the table in each pass.
constexpr Nanos least_time_between_clearings = 10 * second;

}  // namespace

QuickLaunches::QuickLaunches(Buffer& buffer, const CudaLaunchQueries& driver, Follower follower)
    : buffer_{buffer}, current_context_{driver.context}, follower_{std::move(follower)} {}

void QuickLaunches::learn(std::uintptr_t key, std::uintptr_t subject) {
  const std::lock_guard lock{mutex_};
  if (subject_of(key) != 0) return;
  const std::size_t size = mask_ + 1;
  const bool is_largest = size == known_.size();
  // While there is room, most searches should end at their first entry.
  if (known_count_ == (is_largest ? size * 3 / 4 : size / 4)) {
    if (is_largest) {
      if (wire::now() < next_clearing_) return;
      next_clearing_ = wire::now() + least_time_between_clearings;
    }
    clear();
    mask_ = std::min(2 * size, known_.size()) - 1;
  }
  std::size_t i = scrambled(key) & mask_;
  while (known_[i].key != 0) i = (i + 1) & mask_;
  known_[i].subject = subject;
  known_[i].key = key;
  ++known_count_;
}

void QuickLaunches::forget_kernels() {
  const std::lock_guard lock{mutex_};
  clear();
}

void QuickLaunches::clear() {
  if (std::exchange(known_count_, 0) == 0) return;
  for (Known& known : known_) known.key.store(0, std::memory_order_relaxed);
}

int QuickLaunches::catch_up() noexcept {
  // Read first, so that a wait that is not counted is in the buffer.
  const int waits = buffer_.open_waits();
  if (buffer_.is_empty()) return waits;
  const std::lock_guard lock{mutex_};
  return waits +
         buffer_.take(scratch_, [this](auto calls) { shielded([&] { follower_(calls); }); });
}

bool QuickLaunches::close(Nanos timeout) {
  buffer_.close();
  for (const Nanos deadline = wire::now() + timeout; catch_up() > 0; std::this_thread::yield()) {
    if (wire::now() > deadline) return false;
  }
  return true;
}

}  // namespace gpuwhy

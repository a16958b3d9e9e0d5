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

void QuickLaunches::learn(CUfunction function, const char* name) {
  const std::lock_guard lock{mutex_};
  if (name_of(function) != 0) return;
  // Searches in a fuller table grow long.
  if (kernel_count_ == kernels_.size() * 3 / 4) {
    if (wire::now() < next_clearing_) return;
    next_clearing_ = wire::now() + least_time_between_clearings;
    clear();
  }
  std::size_t i = place_of(function);
  while (kernels_[i].function != nullptr) i = (i + 1) % kernels_.size();
  kernels_[i].name = reinterpret_cast<std::uintptr_t>(name);
  kernels_[i].function = function;
  ++kernel_count_;
}

void QuickLaunches::forget_kernels() {
  const std::lock_guard lock{mutex_};
  clear();
}

void QuickLaunches::clear() {
  if (std::exchange(kernel_count_, 0) == 0) return;
  for (Kernel& kernel : kernels_) kernel.function.store(nullptr, std::memory_order_relaxed);
}

int QuickLaunches::catch_up() noexcept {
  if (buffer_.is_empty()) return 0;
  const std::lock_guard lock{mutex_};
  return buffer_.take(scratch_, [this](auto launches) { shielded([&] { follower_(launches); }); });
}

bool QuickLaunches::close(Nanos patience) {
  buffer_.close();
  for (const Nanos deadline = wire::now() + patience; catch_up() > 0; std::this_thread::yield()) {
    if (wire::now() > deadline) return false;
  }
  return true;
}

}  // namespace gpuwhy

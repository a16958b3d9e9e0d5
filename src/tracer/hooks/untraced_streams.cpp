#include "tracer/hooks/untraced_streams.hpp"

#include <algorithm>

namespace gpuwhy {
namespace {

/// Further streams count as their whole context.
constexpr std::size_t max_untraced_streams = 256;

}  // namespace

void UntracedStreams::add(LaunchRing::Stream stream) {
  // Spares most launches the lock.
  thread_local std::pair<std::uintptr_t, std::uint64_t> last_added;
  const std::pair now{stream.key, removals_.load()};
  if (std::exchange(last_added, now) == now) return;
  const std::lock_guard lock{mutex_};
  if (streams_.size() >= max_untraced_streams) stream.key = 0;
  if (std::ranges::count(streams_, stream) == 0) streams_.push_back(stream);
  is_empty_ = false;
}

void UntracedStreams::remove(LaunchRing::Stream stream) {
  if (is_empty_) return;
  const std::lock_guard lock{mutex_};
  removals_ += std::erase_if(streams_, [&](const LaunchRing::Stream& each) {
    return stream.key != 0 ? each.key == stream.key : each.context == stream.context;
  });
  is_empty_ = streams_.empty();
}

}  // namespace gpuwhy

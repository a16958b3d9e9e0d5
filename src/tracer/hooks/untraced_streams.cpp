#include "tracer/hooks/untraced_streams.hpp"

#include <algorithm>

#include "tracer/guest.hpp"

namespace gpuwhy {
namespace {

/// Further streams count as their whole context.
constexpr std::size_t max_untraced_streams = 256;

}  // namespace

void UntracedStreams::add(LaunchRing::Stream stream, LastAdded& last) {
  const LastAdded now{stream.key, marks_.load()};
  if (std::exchange(last, now) != now) shielded([&] { add_new(stream); });
}

void UntracedStreams::add_new(LaunchRing::Stream stream) {
  const std::lock_guard lock{mutex_};
  if (streams_.size() >= max_untraced_streams) stream.key = 0;
  std::erase_if(streams_, [&](const auto& each) { return each.first == stream; });
  streams_.emplace_back(stream, marks_);
  is_empty_ = false;
}

void UntracedStreams::remove(LaunchRing::Stream stream, std::uint64_t mark) {
  if (is_empty_) return;
  const std::lock_guard lock{mutex_};
  std::erase_if(streams_, [&](const auto& each) {
    const auto& [own, next_mark] = each;
    return next_mark <= mark &&
           (stream.key != 0 ? own.key == stream.key : own.context == stream.context);
  });
  is_empty_ = streams_.empty();
}

}  // namespace gpuwhy

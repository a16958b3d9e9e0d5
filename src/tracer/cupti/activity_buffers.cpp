#include "tracer/cupti/activity_buffers.hpp"

#include <algorithm>
#include <bit>

#include "tracer/outbox.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t large_backlog_bytes = 1 << 20;
constexpr std::size_t max_backlog_bytes = 24 << 20;

// CUPTI withholds a buffer that holds a running kernel, so none may span much time.
constexpr Nanos time_to_fill = 25 * millisecond;
constexpr std::size_t burst_buffers = 8;

}  // namespace

std::span<std::uint8_t> ActivityBuffers::lend() {
  // A burst, such as a graph's launch, must not wait for the next call of adapt_size.
  const std::size_t size =
      std::clamp(std::bit_floor(recently_lent_ / burst_buffers), size_.load(), largest);
  recently_lent_ += size;
  auto bytes = std::make_unique_for_overwrite<std::uint8_t[]>(size);
  std::uint8_t* address = bytes.get();
  const std::lock_guard lock{mutex_};
  lent_[address] = {std::move(bytes), 0, wire::now()};
  ++exchanges_;
  return {address, size};
}

ActivityBuffers::Backlog ActivityBuffers::backlog() const {
  if (backlog_bytes_ >= max_backlog_bytes) return Backlog::full;
  return backlog_bytes_ >= large_backlog_bytes ? Backlog::large : Backlog::small;
}

void ActivityBuffers::take_back(std::uint8_t* bytes, std::size_t used) {
  const std::lock_guard lock{mutex_};
  const auto lent = lent_.find(bytes);
  if (lent == lent_.end()) return;  // Another tool lent it before we attached.
  lent->second.used = used;
  filled_.push_back(std::move(lent->second));
  lent_.erase(lent);
  backlog_bytes_ += std::max(used, smallest);
  recent_bytes_ += used;
  ++exchanges_;
}

void ActivityBuffers::discard(std::uint8_t* bytes, std::uint64_t records) {
  const std::lock_guard lock{mutex_};
  const auto lent = lent_.extract(bytes);
  if (!lent) return;
  widen(discarded_, {lent.mapped().lent, wire::now(), records});
  ++exchanges_;
}

ActivityBuffers::Harvest ActivityBuffers::harvest() {
  Harvest harvest;
  const std::lock_guard lock{mutex_};
  harvest.filled.swap(filled_);
  harvest.discarded.swap(discarded_);
  backlog_bytes_ = 0;
  for (const auto& entry : lent_) {
    const Nanos lent = entry.second.lent;
    harvest.oldest_lent = std::min(lent, harvest.oldest_lent.value_or(lent));
  }
  return harvest;
}

bool ActivityBuffers::is_any_lent_before(Nanos time) {
  const std::lock_guard lock{mutex_};
  return std::ranges::any_of(lent_, [&](const auto& entry) { return entry.second.lent < time; });
}

void ActivityBuffers::clear() {
  const std::lock_guard lock{mutex_};
  lent_.clear();
  filled_.clear();
  backlog_bytes_ = 0;
}

void ActivityBuffers::adapt_size(Nanos elapsed) {
  const std::size_t wanted =
      recent_bytes_.exchange(0) * time_to_fill / std::max(elapsed, time_to_fill);
  size_ = std::clamp(std::bit_floor(wanted), smallest, largest);
  recently_lent_ = 0;
}

}  // namespace gpuwhy

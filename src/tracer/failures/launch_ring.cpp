#include "tracer/failures/launch_ring.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "tracer/scramble.hpp"

namespace gpuwhy {
namespace {

// An entry's tag holds a dependency's kind, or these with a correlation.
constexpr std::uint64_t launch_tag = std::uint64_t{1} << 32;
constexpr std::uint64_t graph_tag = std::uint64_t{1} << 33;

std::size_t bucket_of(std::uintptr_t handle) { return scrambled(handle) % 64; }
std::uint64_t stream_bit(std::uintptr_t key) { return std::uint64_t{1} << bucket_of(key); }

/// For each handle, the position before which all its work has finished.
class Finished {
 public:
  void raise(std::uintptr_t handle, LaunchRing::Position until) {
    LaunchRing::Position& known = until_[handle];
    known = std::max(known, until);
  }
  bool covers(std::uintptr_t handle, LaunchRing::Position position) const {
    const auto known = until_.find(handle);
    return known != until_.end() && position < known->second;
  }
  void forget(std::uintptr_t handle) { until_.erase(handle); }
  const auto& all() const { return until_; }

 private:
  std::unordered_map<std::uintptr_t, LaunchRing::Position> until_;
};

}  // namespace

void LaunchRing::put(Position position, const Entry& entry) {
  Slot& slot = slots_[position % size];
  const Words words{entry.stream.context, entry.stream.key, entry.subject, entry.began, entry.tag};
  slot.end.store(0, std::memory_order_relaxed);
#pragma GCC unroll 8
  for (std::size_t i = 0; i < words.size(); ++i) {
    slot.words[i].store(words[i], std::memory_order_release);
  }
  slot.end.store(position + 1, std::memory_order_release);
}

bool LaunchRing::read(Position position, Entry& entry) const {
  const Slot& slot = slots_[position % size];
  if (slot.end != position + 1) return false;
  Words words;
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = slot.words[i];
  if (slot.end != position + 1) return false;
  entry = std::bit_cast<Entry>(words);
  return true;
}

void LaunchRing::put_launch(Position position, const Launch& launch, Stream stream) {
  put(position, {stream, launch.subject, 0,
                 launch_tag | (launch.is_graph ? graph_tag : 0) | launch.correlation});
  std::atomic<std::uint64_t>& busy = busy_streams_[bucket_of(stream.context)];
  if (const std::uint64_t bit = stream_bit(stream.key); (busy & bit) == 0) busy |= bit;
}

void LaunchRing::add_dependency(DependencyKind kind, Stream stream, std::uintptr_t event,
                                Position began) {
  put(reserve(1), {stream, event, began, static_cast<std::uint64_t>(kind)});
  std::atomic<std::uint64_t>& busy = busy_streams_[bucket_of(stream.context)];
  if (kind == DependencyKind::device_sync) busy = 0;
  if (kind == DependencyKind::stream_sync) busy &= ~stream_bit(stream.key);
}

LaunchRing::Unfinished LaunchRing::unfinished() const {
  const Position end = position();
  const Position first = end - std::min<Position>(end, size);
  Finished contexts;
  Finished streams;
  Finished events;
  Unfinished found;
  // Backwards, since a synchronize vouches for what came before it, also through events.
  for (Position position = end; position-- > first;) {
    Entry entry;
    if (!read(position, entry)) {
      found.is_cut = true;
      continue;
    }
    const auto [context, stream] = entry.stream;
    const bool is_done = contexts.covers(context, position) || streams.covers(stream, position);
    if ((entry.tag & launch_tag) != 0) {
      if (!is_done)
        found.launches.push_back(
            {entry.subject, static_cast<Correlation>(entry.tag), (entry.tag & graph_tag) != 0});
      continue;
    }
    switch (static_cast<DependencyKind>(entry.tag)) {
      case DependencyKind::device_sync:
        contexts.raise(context, entry.began);
        break;
      case DependencyKind::stream_sync:
        streams.raise(stream, entry.began);
        break;
      case DependencyKind::stream_wait:
        if (is_done) events.raise(entry.subject, entry.began);
        break;
      case DependencyKind::event_sync:
        events.raise(entry.subject, entry.began);
        break;
      case DependencyKind::event_record:
        if (!events.covers(entry.subject, position)) break;
        events.forget(entry.subject);
        streams.raise(stream, entry.began);
        break;
    }
  }
  std::ranges::reverse(found.launches);
  if (first == 0) return found;

  std::uint64_t vouched = 0;
  for (const auto& [stream, until] : streams.all()) vouched |= stream_bit(stream);
  std::array<bool, std::tuple_size_v<decltype(busy_streams_)>> was_synchronized{};
  for (const auto& [context, until] : contexts.all()) was_synchronized[bucket_of(context)] = true;
  for (std::size_t i = 0; i < busy_streams_.size(); ++i) {
    found.is_cut |= !was_synchronized[i] && (busy_streams_[i] & ~vouched) != 0;
  }
  return found;
}

}  // namespace gpuwhy

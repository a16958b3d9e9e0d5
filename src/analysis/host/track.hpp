#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "analysis/intervals.hpp"

namespace gpuwhy {

/// The first item for which `is_before` fails, in a sorted list. Quick near the list's end.
template <class Item, class IsBefore>
auto search_from_back(const std::vector<Item>& items, const IsBefore& is_before) {
  std::size_t reach = 2;
  while (reach < items.size() && !is_before(items[items.size() - reach])) reach *= 4;
  const auto first = items.end() - static_cast<std::ptrdiff_t>(std::min(reach, items.size()));
  return std::partition_point(first, items.end(), is_before);
}

/// The same search, for questions that each lie close to the one before.
class NearbySearch {
 public:
  template <class Item, class IsBefore>
  auto operator()(const std::vector<Item>& items, const IsBefore& is_before) {
    constexpr std::ptrdiff_t reach = 8;
    auto at = items.begin() + std::min(last_found_, std::ssize(items));
    std::ptrdiff_t left = reach;
    for (; left > 0 && at != items.end() && is_before(*at); --left) ++at;
    if (left == reach) {
      for (; left > 0 && at != items.begin() && !is_before(at[-1]); --left) --at;
    }
    if (left == 0) at = search_from_back(items, is_before);
    last_found_ = at - items.begin();
    return at;
  }

 private:
  std::ptrdiff_t last_found_ = 0;
};

/// Keeps a list of the recent past from growing with the length of the run.
template <class Item>
void forget_oldest(std::vector<Item>& items) {
  constexpr std::size_t kept = 8192;
  if (items.size() >= 2 * kept) items.erase(items.begin(), items.begin() + kept);
}

/// Recent intervals, flattened so that at each moment the innermost one shows.
template <class Value>
class Track {
 public:
  struct Segment {
    Interval time;
    Value value;
  };

  /// Intervals arrive in order of their start.
  void paint(Interval time, Value value) {
    if (!segments_.empty() && segments_.back().time.end > time.start) {
      // Coarse clocks give an inner interval the same start as the one around it.
      const Segment* inner = at(time.start);
      if (inner && inner->time.start == time.start && inner->time.end < time.end) {
        time.start = inner->time.end;
      }
      if (time.length() > 0) make_room(time);
    }
    if (time.length() > 0) {
      Segment& added = segments_.emplace_back();
      added.time = time;
      added.value = value;
    }
    for (; !displaced_.empty(); displaced_.pop_back()) segments_.push_back(displaced_.back());
    forget_oldest(segments_);
  }

  /// The segments that overlap `time`, uncut.
  std::span<const Segment> during(Interval time) const {
    const auto first = ending_after(time.start);
    auto last = first;
    while (last != segments_.end() && last->time.start < time.end) ++last;
    return {first, last};
  }

  /// Quick near the last interval that was painted.
  const Segment* at(Nanos time) const {
    const auto segment = search_from_back(segments_, HasEndedBy{time});
    return segment != segments_.end() && segment->time.start <= time ? &*segment : nullptr;
  }

  /// The last segment that had ended by `time`.
  const Segment* before(Nanos time) const {
    const auto next = ending_after(time);
    return next == segments_.begin() ? nullptr : &*(next - 1);
  }

  bool empty() const { return segments_.empty(); }

 private:
  struct HasEndedBy {
    Nanos time;
    bool operator()(const Segment& segment) const { return segment.time.end <= time; }
  };

  auto ending_after(Nanos time) const { return search_(segments_, HasEndedBy{time}); }

  void make_room(Interval time) {
    while (!segments_.empty() && segments_.back().time.end > time.start) {
      Segment& last = segments_.back();
      if (last.time.end > time.end) {
        displaced_.push_back({{std::max(last.time.start, time.end), last.time.end}, last.value});
      }
      last.time.end = time.start;
      if (last.time.length() == 0) segments_.pop_back();
    }
  }

  std::vector<Segment> segments_;
  std::vector<Segment> displaced_;
  mutable NearbySearch search_;
};

}  // namespace gpuwhy

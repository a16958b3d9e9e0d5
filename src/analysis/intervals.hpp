#pragma once

#include <algorithm>
#include <vector>

#include "model/interval.hpp"

namespace gpuwhy {

/// The length of the union of intervals that arrive in order of their start.
class UnionLength {
 public:
  /// Returns how much the union grew.
  Nanos add(Interval interval) {
    const Nanos added = Interval{std::max(interval.start, until_), interval.end}.length();
    if (added > 0) until_ = interval.end;
    total_ += added;
    return added;
  }

  Nanos total() const { return total_; }
  /// `time` is no earlier than any interval's start.
  Nanos total_before(Nanos time) const { return total_ - Interval{time, until_}.length(); }

 private:
  Nanos until_ = INT64_MIN / 2;
  Nanos total_ = 0;
};

/// Adds an interval to a list, or to its last one if they touch.
inline void extend_list(std::vector<Interval>& times, Interval more) {
  if (times.empty() || more.start > times.back().end) return times.push_back(more);
  times.back() = {std::min(times.back().start, more.start), std::max(times.back().end, more.end)};
}

/// A set of times.
class IntervalSet {
 public:
  IntervalSet() = default;
  explicit IntervalSet(std::vector<Interval> intervals) {
    std::sort(intervals.begin(), intervals.end(),
              [](Interval a, Interval b) { return a.start < b.start; });
    for (const Interval next : intervals) {
      if (!parts_.empty() && next.start <= parts_.back().end) {
        parts_.back().end = std::max(parts_.back().end, next.end);
      } else if (next.length() > 0) {
        parts_.push_back(next);
      }
    }
  }

  Nanos overlap(Interval interval) const {
    Nanos total = 0;
    auto part = first_ending_after(interval.start);
    for (; part != parts_.end() && part->start < interval.end; ++part) {
      total += part->within(interval).length();
    }
    return total;
  }

  /// The part that holds `time`, or else the next. Empty after the last.
  Interval part_from(Nanos time) const {
    const auto part = first_ending_after(time);
    return part != parts_.end() ? *part : Interval{time, time};
  }

  bool contains(Nanos time) const { return part_from(time).contains(time); }
  const std::vector<Interval>& parts() const { return parts_; }

 private:
  std::vector<Interval>::const_iterator first_ending_after(Nanos time) const {
    return std::partition_point(parts_.begin(), parts_.end(),
                                [time](Interval part) { return part.end <= time; });
  }

  std::vector<Interval> parts_;
};

}  // namespace gpuwhy

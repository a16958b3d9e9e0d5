#pragma once

#include <algorithm>

#include "model/events.hpp"

namespace gpuwhy {

struct Interval {
  Nanos start = 0;
  Nanos end = 0;

  Nanos length() const { return std::max<Nanos>(0, end - start); }
  Nanos middle() const { return start + length() / 2; }
  bool contains(Nanos time) const { return time >= start && time < end; }
  Interval within(Interval bounds) const {
    return {std::max(start, bounds.start), std::min(end, bounds.end)};
  }
  bool operator==(const Interval&) const = default;
};

}  // namespace gpuwhy

#pragma once

#include <numeric>
#include <tuple>
#include <utility>

#include "analysis/intervals.hpp"
#include "analysis/profile/subject.hpp"

namespace gpuwhy {

/// Splits one GPU's busy time by what ran. Where operations overlap, the time goes to the first
/// layer.
class BusyTime {
 public:
  enum Layer { compute, small_grid, communication, device_copy, pinned, pageable, layers };
  /// For each layer, the time in which it or an earlier one ran. Then that of all communication.
  using Totals = std::array<Nanos, layers + 1>;

  static Layer layer_of(CostKind kind) {
    constexpr Layer of_kind[cost_kinds] = {compute,       compute,     small_grid,  communication,
                                           communication, device_copy, device_copy, pinned,
                                           pageable,      device_copy};
    return of_kind[static_cast<std::size_t>(kind)];
  }

  /// Returns the time that the operation added to its layer and those before it.
  Nanos add(Interval time, Layer layer) {
    // Most operations overlap none. The last such one joins the unions only if the next overlaps
    // it.
    if (time.start >= until_) {
      alone_[held_layer_] += held_.length();
      std::tie(held_, held_layer_, until_) = std::tie(time, layer, time.end);
      return time.length();
    }
    add_to_unions(std::exchange(held_, {}), held_layer_);
    until_ = std::max(until_, time.end);
    return add_to_unions(time, layer);
  }

  /// `time` is no earlier than any operation's start.
  Totals before(Nanos time) const {
    std::array<Nanos, layers> alone = alone_;
    alone[held_layer_] += held_.within({held_.start, time}).length();
    Totals totals;
    std::partial_sum(alone.begin(), alone.end(), totals.begin());
    totals[layers] = alone[communication];
    for (std::size_t i = 0; i < totals.size(); ++i) totals[i] += unions_[i].total_before(time);
    return totals;
  }

 private:
  Nanos add_to_unions(Interval time, Layer layer) {
    if (layer == communication) unions_[layers].add(time);
    for (int later = layer + 1; later < layers; ++later) unions_[later].add(time);
    return unions_[layer].add(time);
  }

  Nanos until_ = -max_time;
  Interval held_;
  Layer held_layer_ = compute;
  std::array<Nanos, layers> alone_{};
  UnionLength unions_[layers + 1];
};

}  // namespace gpuwhy

#pragma once

#include <set>

#include "analysis/lanes.hpp"
#include "model/event_source.hpp"

namespace gpuwhy {

/// Finds the operations that follow a pause in tracing. What came before them is not what ran
/// before them, and windows of equal length would pass for steps.
class Seams {
 public:
  explicit Seams(const EventSource& source) {
    for (Cursor holes{source.holes()}; const Hole* hole = holes.next();) {
      if (hole->is_pause()) last_traced_.emplace(hole->process, hole->correlation);
    }
  }

  /// Operations come in order.
  bool is_first_after_pause(const GpuOp& op) {
    if (last_traced_.empty()) return false;
    Correlation& previous = previous_[lane_of(op)];
    const auto cut =
        last_traced_.lower_bound({op.process, std::exchange(previous, op.correlation)});
    return cut != last_traced_.end() && *cut < std::pair{op.process, op.correlation};
  }

  /// Whether it is one of the first two. Call either this or the above for each operation.
  bool follows_pause(const GpuOp& op) {
    if (last_traced_.empty()) return false;
    constexpr int context_ops = 2;
    int& left = left_[lane_of(op)];
    if (is_first_after_pause(op)) left = context_ops;
    if (left == 0) return false;
    --left;
    return true;
  }

 private:
  std::set<std::pair<ProcessId, Correlation>> last_traced_;
  StickyMap<Lane, Correlation> previous_;
  StickyMap<Lane, int> left_;
};

}  // namespace gpuwhy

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
  bool follows_pause(const GpuOp& op) {
    if (last_traced_.empty()) return false;
    constexpr int context_ops = 2;
    auto& [previous, left] = lanes_[lane_of(op)];
    const auto cut =
        last_traced_.lower_bound({op.process, std::exchange(previous, op.correlation)});
    if (cut != last_traced_.end() && *cut < std::pair{op.process, op.correlation}) {
      left = context_ops;
    }
    if (left == 0) return false;
    --left;
    return true;
  }

 private:
  std::set<std::pair<ProcessId, Correlation>> last_traced_;
  StickyMap<Lane, std::pair<Correlation, int>> lanes_;
};

}  // namespace gpuwhy

#pragma once

#include <utility>
#include <vector>

#include "analysis/intervals.hpp"

namespace gpuwhy {

/// The call behind a GPU operation.
struct Launch {
  Interval time;
  Correlation correlation = 0;
  ThreadId thread = 0;
  NameId range = 0;        ///< The innermost annotation that was open.
  NameId innermost = 0;    ///< That, or an operator inside it.
  StackId stack = 0;       ///< If this call was sampled.
  std::uint32_t step = 0;  ///< How many step ranges had begun.
  CallKind kind = CallKind::other;
  bool is_in_step = false;        ///< The last of those ranges was still open.
  bool from_main_thread = false;  ///< Known only with `stack`.
  bool claimed = false;
};

/// One process's recent launches. Correlation ids count up, so they serve as their own hash.
class LaunchTable {
 public:
  /// Where the caller must put this launch.
  Launch& slot_for(Correlation correlation) {
    while (mask_ + 1 < max_slots && is_awaited(slot(correlation), correlation)) grow();
    return slot(correlation);
  }

  Launch* find(Correlation correlation) {
    Launch& launch = slot(correlation);
    return correlation != 0 && launch.correlation == correlation ? &launch : nullptr;
  }

 private:
  // A stream queues about a thousand launches, each of which uses up some 25 ids.
  static constexpr std::size_t max_slots = 1 << 17;

  static bool is_awaited(const Launch& old, Correlation next) {
    const bool may_have_more_ops = !old.claimed || old.kind == CallKind::graph_launch;
    return old.correlation != 0 && old.correlation != next && may_have_more_ops;
  }

  Launch& slot(Correlation correlation) { return slots_[correlation & mask_]; }

  void grow() {
    mask_ = 2 * mask_ + 1;
    for (const Launch& launch : std::exchange(slots_, std::vector<Launch>(mask_ + 1))) {
      if (launch.correlation != 0) slot(launch.correlation) = launch;
    }
  }

  std::size_t mask_ = 63;
  std::vector<Launch> slots_{mask_ + 1};
};

}  // namespace gpuwhy

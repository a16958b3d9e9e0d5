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
  bool from_main_thread = false;  ///< Known only with `stack`.
  bool claimed = false;
};

/// One process's recent launches. Correlation ids count up, so they serve as their own hash.
class LaunchTable {
 public:
  void insert(const Launch& launch) {
    while (slots_.size() < max_slots && is_awaited(slot(launch.correlation), launch)) grow();
    slot(launch.correlation) = launch;
  }

  Launch* find(Correlation correlation) {
    Launch& launch = slot(correlation);
    return correlation != 0 && launch.correlation == correlation ? &launch : nullptr;
  }

 private:
  // A stream queues about a thousand launches, each of which uses up some 25 ids.
  static constexpr std::size_t max_slots = 1 << 17;

  static bool is_awaited(const Launch& old, const Launch& next) {
    const bool may_have_more_ops = !old.claimed || old.kind == CallKind::graph_launch;
    return old.correlation != 0 && old.correlation != next.correlation && may_have_more_ops;
  }

  Launch& slot(Correlation correlation) { return slots_[correlation & (slots_.size() - 1)]; }

  void grow() {
    for (const Launch& launch : std::exchange(slots_, std::vector<Launch>(slots_.size() * 2))) {
      if (launch.correlation != 0) slot(launch.correlation) = launch;
    }
  }

  std::vector<Launch> slots_{64};
};

}  // namespace gpuwhy

#pragma once

#include <cstdint>

#include "model/events.hpp"

namespace gpuwhy {

/// How far the job has come.
struct Moment {
  Nanos time = 0;
  Nanos wall_time = 0;  ///< Since 1970, so the same on every host.
  std::uint64_t launches = 0;
};

/// What is known of the job's work of late.
struct RecentWork {
  std::uint32_t step_launches = 0;  ///< 0 where nothing repeats.
  double graph_launch_share = 0;
  double nodes_per_graph = 1;
  double operators_per_launch = 0;
  bool traces_migrations = false;
  std::uint64_t migrations = 0;  ///< That were traced since the last review.
  bool may_detach = false;       ///< CUPTI leaves the process between windows.
};

/// The next switch is due at the first launch that has reached both.
struct Trigger {
  static constexpr std::uint64_t never = UINT64_MAX;

  std::uint64_t launches = never;
  Nanos time = 0;
};

/// Decides when tracing is switched off and on. It starts on. This one never switches.
class Schedule {
 public:
  virtual ~Schedule() = default;

  /// Called several times a second.
  virtual Trigger review(const Moment&, const RecentWork&) { return {}; }

  /// The user wants a window, whatever it costs. The next review heeds that.
  virtual void ask_for_window() {}

  /// Tracing has just been switched on or off.
  virtual Trigger switched(bool /*on*/, const Moment&) { return {}; }
};

}  // namespace gpuwhy

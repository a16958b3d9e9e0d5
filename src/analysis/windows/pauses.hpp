#pragma once

#include <map>
#include <vector>

#include "analysis/intervals.hpp"
#include "analysis/lanes.hpp"
#include "model/event_source.hpp"

namespace gpuwhy {

/// The host's time between two windows of tracing.
struct Pause {
  struct Progress {
    Nanos time;
    std::uint64_t launches;  ///< Since the pause began.
  };

  Interval time;
  Correlation last_traced = 0;
  std::uint64_t launches = 0;
  std::uint64_t thinned_launches = 0;
  bool was_profiled = false;  ///< By another tool, which slows the job as well.
  Interval quiet{};           ///< The longest time without a launch.
  Nanos quiet_since = time.start;
  std::vector<Progress> progress{};  ///< Only of a process's last pause.

  /// The first count of launches that fewer than `rest` follow, or the end of `progress`.
  std::vector<Progress>::const_iterator first_with_fewer_left(double rest) const;
};

/// `piece` begins a pause or continues the last.
void add_pause(std::vector<Pause>& pauses, const Hole& piece);

/// The GPU's time between the operations of two windows, or after those of the last.
struct UntracedStretch {
  Interval time;
  std::uint64_t launches = 0;  ///< Of the whole process.
  bool was_profiled = false;
  /// A part in which, by all signs, nothing ran: the process launched nothing, or its windows
  /// showed work on other GPUs only.
  Interval quiet{};
};

struct LaneWindows {
  std::vector<UntracedStretch> between;
  bool ends_untraced = false;  ///< Then the last stretch ends in the host's time.
};

/// Moves one lane's pauses into the GPU's time, which may be far behind the host's.
class WindowTracker {
 public:
  /// Returns the number of pauses before the operation's launch.
  std::size_t add(const GpuOp& op, const std::vector<Pause>& pauses);
  /// `from` is the start of a time range, which may lie in a pause.
  LaneWindows finish(const std::vector<Pause>& pauses, std::optional<Nanos> from = {}) const;

 private:
  std::size_t window_ = 0;
  Nanos last_end_ = 0;
  StickyMap<std::size_t, std::optional<Interval>> extents_;
};

}  // namespace gpuwhy

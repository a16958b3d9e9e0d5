#include "analysis/windows/pauses.hpp"

#include <algorithm>

#include "analysis/segment/op_digest.hpp"

namespace gpuwhy {

std::vector<Pause::Progress>::const_iterator Pause::first_with_fewer_left(double rest) const {
  return std::ranges::partition_point(
      progress, [&](const Progress& point) { return double(launches - point.launches) >= rest; });
}

std::size_t WindowTracker::add(const GpuOp& op, const std::vector<Pause>& pauses) {
  constexpr Nanos clock_slack = 20 * millisecond;
  constexpr Nanos longest_queue = 600 * second;
  // Times bound the search, since correlations wrap around, and since with several threads the
  // last traced launch may be later than the pause says.
  const auto is_before_op = [&](const Pause& pause) {
    // Without a correlation, the pause shows as a gap of about its own length, or longer.
    if (is_conditional_node(op)) {
      return pause.time.end <= op.start && 2 * (op.start - last_end_) >= pause.time.length();
    }
    return pause.time.end <= op.start + clock_slack && is_later(op.correlation, pause.last_traced);
  };
  while (window_ < pauses.size() && is_before_op(pauses[window_])) ++window_;
  while (window_ > 0 && !is_conditional_node(op) &&
         op.start - pauses[window_ - 1].time.start < longest_queue &&
         !is_before_op(pauses[window_ - 1])) {
    --window_;
  }
  std::optional<Interval>& extent = extents_[window_];
  if (!extent) extent = {op.start, op.end};
  extent->end = std::max(extent->end, op.end);
  last_end_ = std::max(last_end_, op.end);
  return window_;
}

LaneWindows WindowTracker::finish(const std::vector<Pause>& pauses,
                                  std::optional<Nanos> from) const {
  LaneWindows lane;
  if (const auto first = extents_.begin(); from && first != extents_.end() && first->first > 0)
    lane.between.push_back({{*from, first->second->start + 1}});
  for (auto window = extents_.begin(); window != extents_.end(); ++window) {
    const auto next = std::next(window);
    const std::size_t until = next != extents_.end() ? next->first : pauses.size();
    if (window->first == until) break;
    const Nanos end = window->second->end;
    lane.ends_untraced = next == extents_.end();
    const Nanos resumed =
        lane.ends_untraced ? std::max(end, pauses.back().time.end) : next->second->start;
    // The step that a window's first operation seems to begin may have begun earlier.
    UntracedStretch stretch{
        {std::min(end, resumed), std::max(end, resumed) + (lane.ends_untraced ? 0 : 1)}};
    for (std::size_t pause = window->first; pause < until; ++pause) {
      stretch.launches += pauses[pause].launches;
      stretch.was_profiled |= pauses[pause].was_profiled;
    }
    const Pause& first = pauses[window->first];
    if (until == window->first + 1) {
      stretch.quiet = first.quiet;
    } else {
      stretch.quiet = {first.time.end, lane.ends_untraced ? resumed : pauses[until - 1].time.start};
    }
    // The GPU first works off its queue.
    stretch.quiet.start += std::max<Nanos>(0, end - first.time.start);
    stretch.quiet = stretch.quiet.within(stretch.time);
    lane.between.push_back(stretch);
  }
  return lane;
}

void add_pause(std::vector<Pause>& pauses, const Hole& piece) {
  if (pauses.empty() || pauses.back().last_traced != piece.correlation) {
    if (!pauses.empty()) std::vector<Pause::Progress>{}.swap(pauses.back().progress);
    pauses.push_back({{piece.start, piece.end}, piece.correlation});
  }
  Pause& pause = pauses.back();
  pause.time.end = std::max(pause.time.end, piece.end);
  pause.launches += piece.launches;
  pause.thinned_launches += piece.thinned_launches;
  pause.was_profiled |= piece.reason == HoleReason::other_profiler;
  if (piece.launches > 0) {
    pause.progress.push_back({piece.end, pause.launches});
    pause.quiet_since = piece.end;
  } else if (const Interval quiet{pause.quiet_since, piece.end};
             quiet.length() > pause.quiet.length()) {
    pause.quiet = quiet;
  }
}

}  // namespace gpuwhy

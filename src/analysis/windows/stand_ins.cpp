#include "analysis/windows/stand_ins.hpp"

namespace gpuwhy {
namespace {

/// The share of a stretch's launches that are like those of the window after it.
double share_like_later(const UntracedStretch& stretch, const WindowSample& before,
                        const WindowSample& after) {
  if (before.launches == 0) return 1;
  const double earlier = before.time_ns / before.launches;
  const double later = after.time_ns / after.launches;
  if (std::max(earlier, later) <= 2 * std::min(earlier, later)) return 0.5;
  // One launch may be a kernel or a whole graph. Only one mix of the two takes the stretch's time.
  const double own = double(stretch.time.length()) / double(stretch.launches);
  return std::clamp((own - earlier) / (later - earlier), 0.0, 1.0);
}

double progress_in(const WindowSample& window, const TimelineResult& lead) {
  if (!lead.steps) return window.run.ops;
  if (window.steps > 0 || !window.is_in_loop || lead.steady.ops == 0) return window.steps;
  return window.run.ops * double(lead.steps->timed_count) / double(lead.steady.ops);
}

}  // namespace

bool is_scrap(const std::vector<WindowSample>& windows, std::size_t position) {
  constexpr double least_ops = 100;
  const WindowSample& window = windows[position];
  if (window.launches == 0) return true;
  // Only the job's end cuts a window short.
  if (position == 0 || position + 1 < windows.size() || window.steps > 0) return false;
  return window.run.ops < least_ops || (window.is_in_loop && windows[position - 1].steps > 0);
}

StandIns choose_stand_ins(const std::vector<WindowSample>& windows, const LaneWindows& lane,
                          const TimelineResult& lead) {
  StandIns chosen{std::vector<double>(windows.size()), std::vector<double>(lane.between.size())};
  std::size_t before = 0;
  for (std::size_t i = 0; i < lane.between.size() && i < windows.size(); ++i) {
    const UntracedStretch& stretch = lane.between[i];
    if (!is_scrap(windows, i)) before = i;
    if (stretch.launches == 0) continue;
    const auto stand_in = [&](std::size_t window, double share) {
      if (share == 0 || windows[window].launches == 0) return;
      const double weight = share * double(stretch.launches) / windows[window].launches;
      chosen.weights[window] += weight;
      chosen.progress[i] += weight * progress_in(windows[window], lead);
    };
    const bool has_later = i + 1 < windows.size() && !is_scrap(windows, i + 1);
    const double later = has_later ? share_like_later(stretch, windows[before], windows[i + 1]) : 0;
    stand_in(before, 1 - later);
    stand_in(i + 1, later);
  }
  return chosen;
}

}  // namespace gpuwhy

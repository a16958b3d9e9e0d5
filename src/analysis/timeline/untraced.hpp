#pragma once

#include "analysis/segment/step_times.hpp"
#include "analysis/sweep/sweep.hpp"

namespace gpuwhy::timeline {

/// The sweep's holes. After a last pause, the GPU may work off its queue until the job ends.
inline IntervalSet holes_on(const PlannedFile& file, GpuId gpu) {
  std::vector<Interval> all = file.plans.gpus.at(gpu).holes.parts();
  const std::optional<RunEnd>& end = file.source.catalog().end;
  for (const auto& [lane, windows] : file.survey.holes.windows) {
    if (lane == file.plans.gpus.at(gpu).lead && windows.ends_untraced && end) {
      all.push_back({file.survey.lanes.at(lane).span.end, end->wall});
    }
  }
  return IntervalSet{std::move(all)};
}

inline std::vector<std::uint64_t> step_numbers_on(const PlannedFile& file, GpuId gpu) {
  const Plan& plan = file.plans.gpus.at(gpu);
  return step_numbers(plan, file.survey.lanes.at(plan.lead).marked);
}

/// Calls `visit(part, is_hole)` for the parts of `time`, in order.
template <class Visit>
void split_at_holes(Interval time, const IntervalSet& holes, const Visit& visit) {
  while (time.length() > 0) {
    const Interval hole = holes.part_from(time.start).within(time);
    const Interval traced{time.start, hole.length() > 0 ? hole.start : time.end};
    if (traced.length() > 0) visit(traced, false);
    if (hole.length() == 0) return;
    visit(hole, true);
    time.start = hole.end;
  }
}

}  // namespace gpuwhy::timeline

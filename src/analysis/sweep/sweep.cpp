#include "analysis/sweep/sweep.hpp"

#include <future>

namespace gpuwhy {
namespace {

/// Finds the tracer's look at an upload. Operations come in order.
class UploadChecks {
 public:
  explicit UploadChecks(const EventSource& source) : rows_{source.rows<CheckedUpload>()} {}

  const CheckedUpload* of(const GpuOp& op) {
    if (!is_bulk(op, CopyDirection::host_to_device)) return nullptr;
    while (const CheckedUpload* row = rows_.next(op.start + clock_skew)) {
      recent_.push_back(*row);
      forget_oldest(recent_);
    }
    // The host is no further ahead than a stream's queue is deep.
    for (const CheckedUpload& row : recent_ | std::views::reverse | std::views::take(1024)) {
      if (row.correlation == op.correlation && row.process == op.process) return &row;
    }
    return nullptr;
  }

 private:
  Cursor<CheckedUpload> rows_;
  std::vector<CheckedUpload> recent_;
};

}  // namespace

/// One process's run can be cut at any step before which all operations have ended.
Sweep::Part Sweep::later_half(const PlannedFile& file) {
  constexpr double least_ops = 1e6;
  // Several times what a stream's queue holds.
  constexpr double most_launches_ahead = 8192;
  if (file.survey.lanes.size() != 1) return {};
  const std::vector<Segment>& segments = file.plans.gpus.begin()->second.segments;
  double ops = 0;
  for (const Segment& each : segments) ops += each.work.ops;
  if (ops < least_ops) return {};
  auto cut = segments.begin();
  for (Nanos busy_until = -max_time; cut != segments.end(); ++cut) {
    if (ops <= 0 && cut->is_timed && cut->time.start >= busy_until) break;
    ops -= 2 * cut->work.ops;
    busy_until = std::max(busy_until, cut->work_end);
  }
  if (cut == segments.end()) return {};
  auto launched = cut;
  for (double launches = 0; launched != segments.begin() && launches < most_launches_ahead;)
    launches += (--launched)->work.launches;
  return {{cut->time.start, max_time},
          launched == segments.begin() ? -max_time : launched->time.start - second};
}

Sweep::Sweep(const PlannedFile& file, const SweepWatchers& watchers)
    : Sweep{file, watchers, watchers.empty() ? later_half(file) : Part{}} {}

Sweep::Sweep(const PlannedFile& file, const SweepWatchers& watchers, Part part)
    : host{file.source, file.survey.activities, {part.host_start, max_time}},
      kinds{file.source.catalog()},
      totals{file.source.catalog()},
      collectives{file.source, file.survey, part.host_start} {
  const IntervalSet& suspensions = file.survey.holes.suspensions;
  for (const auto& [gpu, plan] : file.plans.gpus) {
    gpus.try_emplace(gpu, host, plan, suspensions, part.ops.start,
                     watchers.contains(gpu) ? watchers.at(gpu) : nullptr);
  }
  for (const auto& [lane, plan] : file.plans.shared)
    shared.try_emplace(lane, host, plan, suspensions, part.ops.start, nullptr);
  if (part.ops.start == all_time.start) {
    read(file, part.ops);
    return;
  }
  auto first_half = std::async([&] {
    return std::unique_ptr<Sweep>{new Sweep{file, {}, {{all_time.start, part.ops.start}}}};
  });
  read(file, part.ops);
  const std::unique_ptr<Sweep> earlier = first_half.get();
  totals.merge(earlier->totals);
  sites.merge(earlier->sites);
  collectives.merge(earlier->collectives);
  gpus.begin()->second.merge(earlier->gpus.begin()->second);
}

void Sweep::read(const PlannedFile& file, Interval time) {
  struct LaneSweeps {
    GpuSweep* gpu = nullptr;
    GpuSweep* own = nullptr;
    const Plan* plan = nullptr;
  };
  StickyMap<Lane, LaneSweeps> lanes;
  for (const auto& [lane, unused] : file.survey.lanes) {
    lanes[lane] = {&gpus.at(lane.second), nullptr, &file.plans.gpus.at(lane.second)};
  }
  for (auto& [lane, own] : shared) lanes[lane].own = &own;

  UploadChecks checks{file.source};
  for (Cursor ops{file.source.rows<GpuOp>(time)}; const GpuOp* op = ops.next();) {
    if (op->start < time.start) continue;
    const Launch* launch = host.launch_of(*op);
    if (op->start == time.end && time.end < max_time)
      return gpus.begin()->second.reach(*op, launch);
    const CostKind kind = kinds(*op);
    const CheckedUpload* check = checks.of(*op);
    const LaneSweeps& lane = lanes[lane_of(*op)];
    lane.gpu->add(*op, kind, launch, check);
    if (lane.own != nullptr) lane.own->add(*op, kind, launch, check);
    if (kind == CostKind::communication || kind == CostKind::point_to_point) {
      const GpuSweep& own = lane.own != nullptr ? *lane.own : *lane.gpu;
      collectives.add(*op, launch, {own.segment(), own.busy(), own.counted_idle()});
    }
    const Segment& segment = lane.gpu->segment();
    totals.add(
        *op, launch,
        lane.plan->main_loop == no_loop ? segment.weight > 0 : lane.plan->is_timed_step(segment),
        (lane.own != nullptr ? lane.own->segment() : segment).untraced);
    if (launch != nullptr) sites.add(*op, *launch, !segment.is_startup);
  }
}

}  // namespace gpuwhy

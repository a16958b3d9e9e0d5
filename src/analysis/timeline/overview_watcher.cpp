#include "analysis/timeline/overview_watcher.hpp"

namespace gpuwhy::timeline {
namespace {

/// No finding is about less of the run than this.
constexpr double least_share = 0.01;

bool is_shorter(Interval one, Interval other) { return one.length() < other.length(); }

Slices equal_bins(Interval extent, Nanos width) {
  std::vector<Interval> bins;
  for (Nanos start = extent.start; start <= extent.end; start += width) {
    bins.push_back({start, start + width});
  }
  return Slices{std::move(bins)};
}

Slices timed_steps(const Plan& plan, std::size_t most_groups) {
  std::vector<Interval> steps;
  for (const Segment& step : plan.timed_steps()) steps.push_back(step.time);
  const std::size_t group =
      std::max<std::size_t>(1, (steps.size() - 1 + most_groups) / most_groups);
  return Slices{std::move(steps), group};
}

/// Of the fifth of the steps that are nearest to the median, the one nearest to `anchor`.
std::optional<Interval> typical_step(std::vector<Interval> steps, std::optional<Nanos> anchor) {
  if (steps.empty()) return std::nullopt;
  const Nanos near = anchor.value_or(steps[steps.size() / 2].middle());
  std::stable_sort(steps.begin(), steps.end(), is_shorter);
  const auto outer = static_cast<std::ptrdiff_t>(steps.size() * 2 / 5);
  return *std::min_element(steps.begin() + outer, steps.end() - outer, [&](auto one, auto other) {
    return std::abs(one.middle() - near) < std::abs(other.middle() - near);
  });
}

}  // namespace

OverviewWatcher::OverviewWatcher(const PlannedFile& file, GpuId gpu, Interval extent,
                                 const Limits& limits, std::optional<Nanos>& anchor)
    : extent_{extent},
      bin_width_{extent.length() / static_cast<Nanos>(limits.bins) + 1},
      holes_{holes_on(file, gpu)},
      plan_{file.plans.gpus.at(gpu)},
      numbers_{step_numbers_on(file, gpu)},
      bins_{equal_bins(extent, bin_width_)},
      steps_{timed_steps(plan_, limits.step_groups)},
      typical_step_{typical_step(steps_.slices(), anchor)},
      op_counts_(bins_.slices().size()) {
  if (!anchor && typical_step_) anchor = typical_step_->middle();
  anchor_ = anchor.value_or(extent.middle());
}

void OverviewWatcher::see_op(const GpuOp& op, BusyTime::Layer layer) {
  bins_.add_op({op.start, op.end}, layer);
  steps_.add_op({op.start, op.end}, layer);
  ++op_counts_[(op.start - extent_.start) / bin_width_];
}

void OverviewWatcher::see_gap(const ExplainedGap& gap, HostHistory& /*host*/) {
  const ByCause<Nanos> lengths = gap.by_cause();
  bins_.add_gap(gap.time, lengths);
  steps_.add_gap(gap.time, lengths);
  // No finding is about the GPU's own latency.
  if (!gap.is_counted || gap.explanation.was_queued) return;
  const auto* most = std::max_element(lengths.values.begin(), lengths.values.end());
  gaps_.values[most - lengths.values.begin()].add(gap.time, *most, anchor_);
}

void OverviewWatcher::see_unexplained_gap(Interval time, IdleCause cause) {
  split_at_holes(time, holes_, [&](Interval part, bool is_hole) {
    ByCause<Nanos> lengths;
    lengths[cause] = part.length();
    for (Slices* slices : {&bins_, &steps_}) {
      is_hole ? slices->add_untraced(part) : slices->add_gap(part, lengths);
    }
  });
}

void OverviewWatcher::see_cost(CostKind kind, const GpuOp& op, Nanos exposed) {
  costs_[kind].add({op.start, op.end}, exposed, anchor_);
}

void OverviewWatcher::finish(Interval span, Overview& overview) {
  overview.span = span;
  for (const Interval hole : holes_.parts()) {
    for (const Interval outside : {hole.within({extent_.start, overview.span->start}),
                                   hole.within({overview.span->end, extent_.end})}) {
      if (outside.length() > 0) bins_.add_untraced(outside);
    }
  }
  overview.steady = plan_.counted;
  overview.bin_width = bin_width_;
  overview.bins = bins_.sums();
}

std::optional<StepHistory> OverviewWatcher::step_history() const {
  if (plan_.main_loop == no_loop || plan_.accumulation.parts > 1) return std::nullopt;
  StepHistory history{.is_numbered = !plan_.extrapolation};
  const std::vector<TimeSplit> sums = steps_.sums();
  std::vector<double> seconds;
  for (const Segment& step : plan_.timed_steps()) {
    const std::uint64_t count = std::llround(step.steps);
    if (seconds.size() % steps_.group() == 0) {
      history.groups.push_back({numbers_[&step - plan_.segments.data()] + 1 - count, 0, step.time,
                                sums[history.groups.size()]});
    }
    StepGroup& group = history.groups.back();
    group.count += count;
    group.longest = std::max(group.longest, step.time, is_shorter);
    history.stride = std::max(history.stride, count);
    seconds.push_back(step.step_ns() / second);
  }
  history.median_s = quantile(std::move(seconds), 0.5);
  return history;
}

std::vector<BookmarkCandidate> OverviewWatcher::candidates() const {
  std::vector<BookmarkCandidate> candidates;
  const auto add_case = [&](Subject subject, const TypicalCase& cases) {
    const std::optional<Interval> time = cases.pick();
    if (time && cases.total() >=
                    least_share * double(plan_.counted.length() - holes_.overlap(plan_.counted))) {
      candidates.push_back({subject, *time, cases.total()});
    }
  };
  for (const IdleCauseName& name : idle_causes) add_case(name.cause, gaps_[name.cause]);
  for (const auto& [kind, cases] : costs_) add_case(kind, cases);
  if (typical_step_) candidates.push_back({Landmark::typical_step, *typical_step_});
  for (const std::size_t step : slowest_steps(plan_))
    candidates.push_back({Landmark::slow_step, plan_.segments[step].time});
  candidates.push_back({Landmark::startup, {extent_.start, plan_.counted.start}});
  return candidates;
}

}  // namespace gpuwhy::timeline

#pragma once

#include "analysis/timeline/bookmark_candidate.hpp"
#include "analysis/timeline/limits.hpp"
#include "analysis/timeline/slices.hpp"
#include "analysis/timeline/typical_case.hpp"
#include "analysis/timeline/untraced.hpp"
#include "model/timeline.hpp"

namespace gpuwhy::timeline {

/// Follows the main sweep over one GPU: sums its time in bins and steps, and notes typical cases.
class OverviewWatcher final : public SweepWatcher {
 public:
  /// Cases are sought near `anchor`. If it is absent, it is set to this GPU's typical step.
  OverviewWatcher(const PlannedFile& file, GpuId gpu, Interval extent, const Limits& limits,
                  std::optional<Nanos>& anchor);

  void see_op(const GpuOp& op, BusyTime::Layer layer) override;
  void see_gap(const ExplainedGap& gap, HostHistory& host) override;
  void see_unexplained_gap(Interval time, IdleCause cause) override;
  void see_cost(CostKind kind, const GpuOp& op, Nanos exposed) override;

  /// Call it once, after the sweep.
  void finish(Interval span, Overview& overview);
  std::optional<StepHistory> step_history() const;
  std::vector<BookmarkCandidate> candidates() const;

  /// The operations that start in each bin.
  const std::vector<std::uint64_t>& op_counts() const { return op_counts_; }
  Nanos bin_width() const { return bin_width_; }

 private:
  Interval extent_;
  Nanos bin_width_;
  IntervalSet holes_;
  const Plan& plan_;
  std::vector<std::uint64_t> numbers_;
  Slices bins_;
  Slices steps_;
  std::optional<Interval> typical_step_;
  Nanos anchor_ = 0;
  std::vector<std::uint64_t> op_counts_;
  ByCause<TypicalCase> gaps_;
  std::map<CostKind, TypicalCase> costs_;
};

}  // namespace gpuwhy::timeline

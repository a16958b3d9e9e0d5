#pragma once

#include <optional>
#include <vector>

#include "analysis/steps/step_times.hpp"
#include "analysis/sweep/busy_time.hpp"
#include "analysis/sweep/gap_explainer.hpp"
#include "analysis/sweep/idle_ledger.hpp"
#include "analysis/sweep/longest_gaps.hpp"
#include "analysis/sweep/sweep_watcher.hpp"

namespace gpuwhy {

struct TimelineResult {
  GpuTrace trace;
  SteadyState steady;
  Interval span;
  Interval steady_time;
  IntervalSet steady_parts;  ///< Whose operations count as steady.
  std::optional<Steps> steps;
  /// In the steady state. Where there are windows, of the time between them too.
  std::optional<double> kernels_per_s;
  Nanos rare_stalls = 0;  ///< Within the timed steps.
};

/// Sweeps over the operations of one GPU, or of one process on it.
class GpuTimeline {
 public:
  GpuTimeline(HostHistory& host, const GpuDescription& gpu, const StepStarts& starts,
              IntervalSet holes, SweepWatcher* watcher = nullptr);

  bool is_steady(const GpuOp& op) const { return steady_parts_.contains(op.start); }
  void add(const GpuOp& op, KernelClass kernel, const Launch* launch);
  TimelineResult finish(const LaunchSites& sites) const;

 private:
  void add_gap(const Gap& gap);
  void add_steady_op(const GpuOp& op, KernelClass kernel, BusyTime::Layer layer);
  void add_cost(CostKind kind, CostTally& tally, const GpuOp& op, Nanos exposed);
  void explain_slow_steps(Steps& steps, const SteadyState& steady, const LaunchSites& sites) const;

  HostHistory& host_;
  SweepWatcher* watcher_;
  std::optional<int> sm_count_;
  IntervalSet holes_;
  std::optional<StepTimes> steps_;
  Interval steady_time_;
  IntervalSet steady_parts_;
  GapExplainer explainer_;

  std::uint64_t ops_ = 0;
  Nanos first_start_ = 0;
  GpuOp last_op_;  ///< The one that ends last.
  std::optional<ThreadId> last_thread_;
  Nanos busy_at_last_stall_ = 0;

  GpuTrace trace_;
  SteadyState steady_;
  BusyTime busy_;
  BusyTime steady_busy_;
  IdleLedger steady_idle_;
  IdleLedger other_idle_;
  std::vector<IdleLedger> slow_step_idle_;
  std::vector<Nanos> slow_step_communication_;
  Nanos steady_communication_ = 0;
  LongestGaps allocation_gaps_;
  CostTally communication_;
  CostTally pinned_transfers_;
  CostTally pageable_transfers_;
  CostTally plain_matrix_math_;
  CostTally small_grids_;
};

}  // namespace gpuwhy

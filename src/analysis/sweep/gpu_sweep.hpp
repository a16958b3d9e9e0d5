#pragma once

#include "analysis/code/work_sites.hpp"
#include "analysis/segment/plan.hpp"
#include "analysis/sweep/sweep_watcher.hpp"
#include "analysis/sweep/tally.hpp"

namespace gpuwhy {

struct LongGap {
  Interval time;
  IdleCause cause = IdleCause::unknown;  ///< Of most of it.
  double cause_ns = 0;
  Place place;              ///< Only from a second on.
  bool is_one_off = false;  ///< Far longer than the other gaps of its cause.
};

/// What the sweep found on one GPU, or of one process on it. Ids are those of its file.
struct SweptGpu {
  GpuTrace trace;   ///< Without `steady`.
  Profile profile;  ///< As traced.
  /// These two: of the main loop, or without one of all that counts.
  Profile step_profile;
  std::map<OpSymbol, WorkSites::Work> step_work;
  ByCause<Nanos> counted_idle;
  Interval span;
  std::map<LoopId, std::string> loop_places;
  std::vector<SlowStep> slowest;   ///< Without numbers and times.
  std::vector<LongGap> long_gaps;  ///< After start-up, longest first.
  std::vector<double> busy_ns;     ///< These two: for each segment of the plan.
  std::vector<std::optional<Nanos>> first_launches;
};

/// Follows a plan through the operations, and charges every moment to a kind of work or a cause.
class GpuSweep {
 public:
  GpuSweep(HostHistory& host, const Plan& plan, const IntervalSet& suspensions, Nanos from,
           SweepWatcher* watcher);

  /// `check` is the tracer's look at an upload's bytes, or null.
  void add(const GpuOp& op, CostKind kind, const Launch* launch, const CheckedUpload* check);
  /// Charges the time before an operation, but not the operation.
  void reach(const GpuOp& op, const Launch* launch);
  /// Takes in a sweep that reached the first operation of this one.
  void merge(const GpuSweep& earlier);
  /// That of the last operation.
  const Segment& segment() const { return plan_.segments[at_]; }
  /// These two: so far.
  const BusyTime& busy() const { return busy_; }
  const ByCause<Nanos>& counted_idle() const { return found_.counted_idle; }
  const StretchReader& stretches() const { return explainer_.stretches(); }
  SweptGpu finish(const LaunchSites& sites);

 private:
  void advance(Nanos time) {
    while (slice_.end <= time) next_slice();
  }
  [[gnu::noinline]] void next_slice();
  void add_gap(const Gap& gap);
  [[gnu::noinline]] void add_unexplained_gap(Interval time);
  [[gnu::noinline]] void add_long_gap(Interval time, std::span<const IdlePiece> pieces,
                                      IdleCause cause);
  void add_edge_gap(Interval time, const GpuOp& beside, const Launch& launch);
  void find_one_offs();
  double late_ranks_ns() const;
  void explain_slow_steps(const Profile& usual, const LaunchSites& sites);

  HostHistory& host_;
  const Plan& plan_;
  const IntervalSet& suspensions_;
  SweepWatcher* watcher_;
  GapExplainer explainer_;

  /// A slice lies in one segment, and in a hole or outside all.
  Interval slice_;
  std::size_t at_ = 0;
  bool is_in_hole_ = false;
  double weight_ = 0;  ///< 0 in a hole.
  BusyTime busy_;
  BusyTime::Totals busy_before_{};
  BusyTime::Totals busy_earlier_{};

  std::uint64_t ops_ = 0;
  Nanos first_start_ = 0;
  GpuOp last_op_;  ///< The one that ends last.
  GpuOp last_kernel_;
  std::optional<ThreadId> last_thread_;
  UnionLength faults_;
  Nanos least_long_gap_ = millisecond;

  SweptGpu found_;
  std::vector<std::pair<std::uint32_t, float>>
      collectives_;  ///< Their number and time, by segment.
  std::map<LoopId, Tally> loops_;
  Tally uncounted_;
  WorkSites step_work_;
  std::vector<std::size_t> slowest_;
  std::vector<Tally> slow_steps_;
  Tally* tally_ = &uncounted_;
  Tally* slow_step_ = nullptr;
};

}  // namespace gpuwhy

#pragma once

#include <bitset>

#include "tracer/windows/pace_watch.hpp"

namespace gpuwhy {

/// Traces for as long as the overhead budget lasts, and then in windows. See docs/tracer.md.
class BudgetSchedule final : public Schedule {
 public:
  /// `budget` is a share of the job's time.
  BudgetSchedule(double budget, Nanos start) : budget_{budget}, last_{start}, calm_since_{start} {}

  Trigger review(const Moment& now, const RecentWork& work) override;
  void ask_for_window() override { is_window_wanted_ = true; }
  Trigger switched(bool on, const Moment& now) override;

 private:
  static constexpr double launch_cost = 8.0 * microsecond;
  static constexpr double graph_node_cost = 3.0 * microsecond;
  /// bench/operators.py measures 0.23 to 0.46 µs.
  static constexpr double operator_cost = 0.5 * microsecond;
  /// On an H100, 1,380 of them lengthened a step by 5.3 ms.
  static constexpr double migration_cost = 4.0 * microsecond;
  /// Switching their records on held a job for this long on an H200.
  static constexpr double migration_switch_cost = 20.0 * millisecond;
  /// On an H200, attaching CUPTI took 17 to 20 ms and detaching it 4 to 5 ms.
  static constexpr double attachment_cost = 25.0 * millisecond;
  static constexpr double first_credit = 20'000 * launch_cost;

  /// The hooks that stand in for CUPTI need over half, and on a slow host a traced launch costs
  /// twice what it is charged.
  double window_budget() const { return work_.may_detach ? budget_ / 5 : budget_; }
  void account(const Moment& now);
  double graph_cost_per_launch() const;
  double cost_per_launch() const;
  std::uint64_t window_launches() const;
  std::uint64_t whole_steps() const;
  void charge_migrations();
  bool meets_new_step();
  bool meets_slowdown(const Moment& now);
  double calm_period(const Moment& now) const;
  Trigger next_switch(const Moment& now) const;

  double budget_;
  double credit_ = first_credit;  ///< In nanoseconds.
  Moment last_;
  Nanos calm_since_;  ///< The last new size of step.
  RecentWork work_;
  PaceWatch pace_{{}};
  Nanos next_slowdown_ = 0;  ///< That may get a window.
  bool on_ = true;
  std::uint64_t window_end_ = 0;  ///< In launches.
  std::uint64_t steps_end_ = 0;   ///< Likewise: by then the window has its steps.
  double migrations_cost_ = 0;    ///< Of this window.
  bool is_first_window_ = true;
  bool is_window_wanted_ = false;
  Nanos next_window_ = 0;
  std::bitset<128> steps_met_;  ///< By the order of magnitude of their launches.
};

/// The first start of a window after `wall_time`, with one in each `period`, a power of two. The
/// starts of a period are among those of any shorter one, so a job's processes trace together.
Nanos next_window_start(Nanos wall_time, Nanos period);

}  // namespace gpuwhy

#include "tracer/windows/budget_schedule.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "tracer/scramble.hpp"

namespace gpuwhy {
namespace {

constexpr std::uint64_t steps_per_window = 6;
constexpr double least_window_cost = 12.0 * millisecond;
constexpr Nanos shortest_period = Nanos{1} << 24;
constexpr Nanos longest_period = Nanos{1} << 44;
/// Each attachment of CUPTI leaves code of its own in the driver: 0.6 MiB on the GPU and 60 KiB on
/// the host. With a period of this part of the time without change, a week has about 80.
constexpr double periods_in_calm_time = 8;
/// A job that could be traced whole would fill 50 MB an hour with more of the same. So after this
/// long without change it earns only this share of its budget.
constexpr Nanos steady_state_after = 60 * second;
constexpr double steady_state_budget_share = 1.0 / 64;

Nanos window_start_in(Nanos slot, Nanos period) {
  for (; period > shortest_period; period /= 2) {
    if ((scrambled(slot + period / 2) & 1) != 0) slot += period / 2;
  }
  return slot + static_cast<Nanos>(scrambled(slot) % shortest_period);
}

}  // namespace

Nanos next_window_start(Nanos wall_time, Nanos period) {
  const Nanos slot = wall_time / period * period;
  const Nanos start = window_start_in(slot, period);
  return start > wall_time ? start : window_start_in(slot + period, period);
}

double BudgetSchedule::graph_cost_per_launch() const {
  return work_.graph_launch_share * (work_.nodes_per_graph - 1) * graph_node_cost;
}

double BudgetSchedule::cost_per_launch() const {
  return launch_cost + graph_cost_per_launch() + work_.operators_per_launch * operator_cost;
}

std::uint64_t BudgetSchedule::whole_steps() const {
  return steps_per_window * std::max(work_.step_launches, 1U);
}

std::uint64_t BudgetSchedule::window_launches() const {
  return std::max(whole_steps(), static_cast<std::uint64_t>(least_window_cost / cost_per_launch()));
}

void BudgetSchedule::account(const Moment& now) {
  const double share = now.time - calm_since_ > steady_state_after ? steady_state_budget_share : 1;
  const double earned = share * (on_ ? budget_ : window_budget()) * double(now.time - last_.time);
  const double spent = on_ ? cost_per_launch() * double(now.launches - last_.launches) : 0;
  // A window's least length is paid for by its period, so it leaves no debt.
  credit_ = std::clamp(credit_ + earned - spent, 0.0, first_credit);
  last_ = now;
}

/// They come with no launch, and one kernel may cause thousands.
void BudgetSchedule::charge_migrations() {
  const double cost = migration_cost * static_cast<double>(work_.migrations);
  credit_ = std::max(0.0, credit_ - cost);
  migrations_cost_ += cost;
  if (migrations_cost_ >= least_window_cost) window_end_ = std::min(window_end_, steps_end_);
}

/// A compiler's trials or an eager warm-up may have used up the credit before the real step began.
bool BudgetSchedule::meets_new_step() {
  if (work_.step_launches == 0) return false;
  const bool uses_graphs = graph_cost_per_launch() > launch_cost;
  auto met = steps_met_[2 * std::bit_width(work_.step_launches) + (uses_graphs ? 1 : 0)];
  if (met) return false;
  met = true;
  return true;
}

double BudgetSchedule::calm_period(const Moment& now) const {
  return double(now.time - calm_since_) / periods_in_calm_time;
}

/// A job whose pace keeps changing gets at most twice the usual windows.
bool BudgetSchedule::meets_slowdown(const Moment& now) {
  if (on_ || !pace_.has_slowed(now, work_.step_launches) || now.time < next_slowdown_) return false;
  next_slowdown_ = now.time + 2 * static_cast<Nanos>(calm_period(now));
  return true;
}

Trigger BudgetSchedule::review(const Moment& now, const RecentWork& work) {
  work_ = work;
  account(now);
  const bool was_asked = std::exchange(is_window_wanted_, false);
  const bool is_new_step = meets_new_step();
  if (is_new_step) calm_since_ = now.time;
  if (is_new_step || was_asked || meets_slowdown(now)) {
    window_end_ = std::max(window_end_, now.launches + window_launches());
    steps_end_ = now.launches + whole_steps();
    next_window_ = now.time;
  }
  charge_migrations();
  return next_switch(now);
}

Trigger BudgetSchedule::switched(bool on, const Moment& now) {
  account(now);
  on_ = on;
  if (on) {
    window_end_ = now.launches + window_launches();
    steps_end_ = now.launches + whole_steps();
    migrations_cost_ = 0;
    if (work_.traces_migrations) credit_ = std::max(0.0, credit_ - migration_switch_cost);
    if (work_.may_detach) credit_ = std::max(0.0, credit_ - attachment_cost);
  } else {
    // At the start a job may move all its data once, which says nothing of later windows.
    if (std::exchange(is_first_window_, false)) {
      migrations_cost_ = std::min(migrations_cost_, first_credit);
    }
    if (work_.traces_migrations) migrations_cost_ += migration_switch_cost;
    double wanted =
        (cost_per_launch() * static_cast<double>(window_launches()) + migrations_cost_) /
        window_budget();
    if (work_.may_detach) wanted += attachment_cost / window_budget();
    wanted = std::max(wanted, calm_period(now));
    pace_ = PaceWatch{now};
    const auto period = static_cast<Nanos>(std::bit_ceil(
        static_cast<std::uint64_t>(std::clamp<double>(wanted, shortest_period, longest_period))));
    next_window_ = now.time + next_window_start(now.wall_time, period) - now.wall_time;
  }
  return next_switch(now);
}

Trigger BudgetSchedule::next_switch(const Moment& now) const {
  if (!on_) return {0, next_window_};
  const auto affordable = static_cast<std::uint64_t>(std::ceil(credit_ / cost_per_launch()));
  return {std::max(window_end_, now.launches + affordable)};
}

}  // namespace gpuwhy

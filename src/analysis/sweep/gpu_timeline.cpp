#include "analysis/sweep/gpu_timeline.hpp"

namespace gpuwhy {
namespace {

/// A shorter kernel is bound by latency, whatever its grid or its arithmetic.
constexpr Nanos least_tunable_kernel = 20 * microsecond;
constexpr Nanos least_kernel = 5 * microsecond;

}  // namespace

GpuTimeline::GpuTimeline(HostHistory& host, const GpuDescription& gpu, const StepStarts& starts,
                         IntervalSet holes, SweepWatcher* watcher)
    : host_{host},
      watcher_{watcher},
      sm_count_{gpu.sm_count},
      holes_{std::move(holes)},
      steps_{time_steps(starts, holes_)},
      steady_time_{steps_ ? steps_->steady
                          : Interval{-EventSource::max_time, EventSource::max_time + 1}},
      steady_parts_{steps_ ? steps_->timed : holes_.complement(steady_time_)},
      explainer_{host},
      slow_step_idle_(steps_ ? steps_->slowest.size() : 0),
      slow_step_communication_(slow_step_idle_.size()) {}

[[gnu::flatten]] void GpuTimeline::add(const GpuOp& op, KernelClass kernel, const Launch* launch) {
  if (ops_ == 0) {
    first_start_ = op.start;
  } else if (op.start > last_op_.end) {
    add_gap({{last_op_.end, op.start}, last_op_, last_thread_, op, launch});
  }
  if (ops_++ == 0 || op.end >= last_op_.end) {
    last_op_ = op;
    last_thread_ = launch != nullptr ? std::optional{launch->thread} : std::nullopt;
  }
  if (op.kind == OpKind::kernel) {
    ++trace_.kernel_count;
    trace_.kernel_ns += op.end - op.start;
  }
  const BusyTime::Layer layer = BusyTime::layer_of(op, kernel);
  busy_.add({op.start, op.end}, layer);
  add_steady_op(op, kernel, layer);
  if (watcher_ != nullptr) watcher_->see_op(op, layer);
}

void GpuTimeline::add_cost(CostKind kind, CostTally& tally, const GpuOp& op, Nanos exposed) {
  tally.add(op, exposed);
  if (watcher_ != nullptr) watcher_->see_cost(kind, op, exposed);
}

void GpuTimeline::add_steady_op(const GpuOp& op, KernelClass kernel, BusyTime::Layer layer) {
  const Interval part = steady_parts_.part_from(op.start);
  const Nanos exposed = steady_busy_.add(Interval{op.start, op.end}.within(part), layer);
  // A long operation may outlast a hole.
  for (Interval later = part; later.length() > 0 && later.end < op.end;) {
    later = steady_parts_.part_from(later.end);
    steady_busy_.add(Interval{op.start, op.end}.within(later), layer);
  }
  if (!part.contains(op.start)) return;
  ++steady_.ops;
  steady_.kernels += op.kind == OpKind::kernel;
  steady_.graph_ops += op.in_graph;
  if (layer == BusyTime::communication) {
    add_cost(CostKind::communication, communication_, op, exposed);
    steady_communication_ += exposed;
    for (std::size_t i = 0; i < slow_step_communication_.size(); ++i) {
      if (steps_->slowest[i].contains(op.start)) slow_step_communication_[i] += exposed;
    }
  } else if (layer == BusyTime::pinned_transfer) {
    add_cost(CostKind::pinned_transfer, pinned_transfers_, op, exposed);
  } else if (layer == BusyTime::pageable_transfer) {
    add_cost(CostKind::pageable_transfer, pageable_transfers_, op, exposed);
  }
  if (layer != BusyTime::compute || op.end - op.start < least_tunable_kernel) return;

  const double blocks = 1.0 * op.shape.grid[0] * op.shape.grid[1] * op.shape.grid[2];
  // Small grids that run side by side do fill the GPU.
  const bool ran_alone = exposed * 2 > op.end - op.start;
  if (sm_count_ && blocks > 0 && blocks * 4 <= *sm_count_) {
    if (!ran_alone) return;
    add_cost(CostKind::small_grid, small_grids_, op, exposed);
    steady_.small_grids_if_wide +=
        std::max(least_kernel, static_cast<Nanos>(exposed * blocks / *sm_count_));
  } else if (kernel == KernelClass::plain_matrix_math) {
    add_cost(CostKind::plain_matrix_math, plain_matrix_math_, op, exposed);
  }
}

void GpuTimeline::add_gap(const Gap& gap) {
  const bool is_steady = steady_parts_.contains(gap.time.start);
  const bool is_startup = gap.time.start < steady_time_.start;
  IdleLedger& ledger = is_steady ? steady_idle_ : other_idle_;
  if (const Nanos untraced = holes_.overlap(gap.time); untraced > 0) {
    trace_.span.untraced += untraced;
    // Whatever ended the rest of this gap may be among the missing records.
    const Nanos in_steady = steady_parts_.overlap(gap.time);
    steady_idle_.add_without_place(IdleCause::unknown, in_steady);
    other_idle_.add_without_place(IdleCause::unknown, gap.time.length() - untraced - in_steady);
    if (watcher_ != nullptr) watcher_->see_gap_with_hole(gap.time);
    return;
  }

  const GapExplanation explanation = explainer_.explain(gap, ops_);
  if (watcher_ != nullptr) watcher_->see_gap({gap.time, explanation, is_startup, is_steady}, host_);
  IdleLedger* slow_step = nullptr;
  for (std::size_t i = 0; i < slow_step_idle_.size(); ++i) {
    if (steps_->slowest[i].contains(gap.time.start)) slow_step = &slow_step_idle_[i];
  }
  const Nanos allocating_before = steady_idle_.totals()[IdleCause::allocation];
  const IdlePiece* longest = nullptr;
  for (const IdlePiece& piece : explanation.pieces) {
    if (piece.length == 0) continue;
    if (longest == nullptr || piece.length > longest->length) longest = &piece;
    if (is_startup && piece.cause != IdleCause::tracer) {
      ledger.add({IdleCause::startup, piece.length, piece.scene}, gap.after, host_);
    } else if (explanation.was_queued && piece.cause == IdleCause::launch) {
      ledger.add_without_place(piece.cause, piece.length);
      if (is_steady) steady_.queue_latency += piece.length;
    } else {
      ledger.add(piece, gap.after, host_);
    }
    if (slow_step != nullptr) slow_step->add(piece, gap.after, host_);
  }
  if (!is_steady || explanation.was_queued) return;

  allocation_gaps_.add(steady_idle_.totals()[IdleCause::allocation] - allocating_before);
  ++steady_.gap_counts[longest->cause];
  // Some frameworks wait in ways that leave no record, so a slight gap proves nothing.
  const Nanos burst = steady_busy_.total() - busy_at_last_stall_;
  if (!explanation.host_had_waited && gap.time.length() * 10 > burst) {
    steady_.hidden_by_host += burst;
  }
  busy_at_last_stall_ = steady_busy_.total();
}

TimelineResult GpuTimeline::finish(const LaunchSites& sites) const {
  const Interval span{first_start_, last_op_.end};
  TimelineResult result{trace_, steady_, span, steady_time_.within(span), steady_parts_};
  GpuTrace& trace = result.trace;
  SteadyState& steady = result.steady;

  trace.span.total = span.length();
  busy_.fill(trace.span);
  trace.comm_ns = busy_.all_communication();
  trace.overlap_ns = trace.comm_ns - trace.span.communication;
  steady.time.total = result.steady_time.length();
  steady.time.untraced += steady.time.total - steady_parts_.overlap(result.steady_time);
  steady_busy_.fill(steady.time);
  steady.time.idle = steady_idle_.totals();
  for (const IdleCauseName& name : idle_causes) {
    const Nanos in_steady = steady_idle_.totals()[name.cause];
    const Nanos outside = other_idle_.totals()[name.cause];
    trace.span.idle[name.cause] = in_steady + outside;
    steady.places[name.cause] = steady_idle_.blame(name.cause, sites).place(host_);
    trace.idle_places[name.cause] = outside > in_steady
                                        ? other_idle_.blame(name.cause, sites).place(host_)
                                        : steady.places[name.cause];
  }
  trace.steady = steady.time;

  const bool holes_hide_all = steady.kernels == 0 && trace.kernel_count > 0;
  if (steady.time.traced() > 0 && !holes_hide_all) {
    result.kernels_per_s = static_cast<double>(steady.kernels) / to_seconds(steady.time.traced());
  }
  steady.all_communication = steady_busy_.all_communication();
  const auto finish_layer = [&](const CostTally& tally, BusyTime::Layer layer) {
    Cost cost = tally.finish(sites, host_);
    // A kernel that starts later may still hide part of a transfer.
    cost.exposed = steady_busy_.exposed(layer);
    return cost;
  };
  steady.communication = finish_layer(communication_, BusyTime::communication);
  steady.pinned_transfers = finish_layer(pinned_transfers_, BusyTime::pinned_transfer);
  steady.pageable_transfers = finish_layer(pageable_transfers_, BusyTime::pageable_transfer);
  steady.plain_matrix_math = plain_matrix_math_.finish(sites, host_);
  steady.small_grids = small_grids_.finish(sites, host_);

  if (steps_) {
    result.steps = steps_->steps;
    result.rare_stalls = steps_->rare_stalls;
    steady.steps = result.steps->timed_count;
    explain_slow_steps(*result.steps, steady, sites);
  }
  steady.recurring_allocation =
      steady.time.idle[IdleCause::allocation] - allocation_gaps_.one_off_time(steady.steps);
  return result;
}

/// A slow step's cause is whatever it had the most more of than the mean step.
void GpuTimeline::explain_slow_steps(Steps& steps, const SteadyState& steady,
                                     const LaunchSites& sites) const {
  const auto count = static_cast<Nanos>(steps.timed_count);
  for (std::size_t i = 0; i < steps.slowest.size(); ++i) {
    const IdleLedger& idle = slow_step_idle_[i];
    Nanos busy = steps_->slowest[i].length();
    for (const Nanos part : idle.totals().values) busy -= part;
    const Nanos busy_excess = busy - steady.time.busy() / count;
    // A collective that runs longer than usual waits for another rank.
    const Nanos waited =
        std::min(busy_excess, slow_step_communication_[i] - steady_communication_ / count);
    Nanos most_excess = busy_excess - std::max<Nanos>(0, waited);
    SlowStep& step = steps.slowest[i];
    for (const IdleCauseName& name : idle_causes) {
      Nanos excess = idle.totals()[name.cause] - steady.time.idle[name.cause] / count;
      if (name.cause == IdleCause::other_rank) excess += std::max<Nanos>(0, waited);
      if (excess <= most_excess) continue;
      most_excess = excess;
      step.cause = name.cause;
    }
    if (step.cause) step.place = idle.blame(*step.cause, sites).place(host_);
  }
}

}  // namespace gpuwhy

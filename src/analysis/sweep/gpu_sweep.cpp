#include "analysis/sweep/gpu_sweep.hpp"

#include "analysis/segment/step_times.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t long_gaps_kept = 256;
/// A cost belongs to a loop's steps if they hold this share of it.
constexpr double nearly_all = 0.9;

void keep_longest(std::vector<LongGap>& gaps) {
  std::ranges::stable_sort(gaps, std::greater{},
                           [](const LongGap& gap) { return gap.time.length(); });
  if (gaps.size() > long_gaps_kept) gaps.resize(long_gaps_kept);
}

}  // namespace

GpuSweep::GpuSweep(HostHistory& host, const Plan& plan, const IntervalSet& suspensions, Nanos from,
                   SweepWatcher* watcher)
    : host_{host},
      plan_{plan},
      suspensions_{suspensions},
      watcher_{watcher},
      explainer_{host},
      slice_{from, std::max(from, plan.segments[0].time.start)},
      slowest_{slowest_steps(plan)},
      slow_steps_(slowest_.size()) {
  found_.busy_ns.resize(plan.segments.size());
  found_.first_launches.resize(plan.segments.size());
}

void GpuSweep::next_slice() {
  const BusyTime::Totals now = busy_.before(slice_.end);
  const BusyTime::Totals before = std::exchange(busy_before_, now);
  for (const auto& [tally, weight] : {std::pair{tally_, weight_}, std::pair{slow_step_, 1.0}}) {
    if (tally == nullptr || weight_ == 0) continue;
    const auto added = [&](int layer) {
      return layer < 0 ? 0 : double(now[layer] - before[layer]);
    };
    for (int layer = 0; layer < BusyTime::layers; ++layer) {
      tally->layer_ns[layer] += weight * (added(layer) - added(layer - 1));
    }
    tally->profile.all_communication_ns += weight * added(BusyTime::layers);
    tally->profile.ns += weight * double(slice_.length());
    tally->profile.steps += weight * segment().steps * double(slice_.length()) / segment().ns();
  }
  if (!is_in_hole_)
    found_.busy_ns[at_] += double(now[BusyTime::layers - 1] - before[BusyTime::layers - 1]);

  const Nanos start = slice_.end;
  while (at_ + 1 < plan_.segments.size() && segment().time.end <= start) ++at_;
  const Interval hole = plan_.holes.part_from(start);
  slice_ = {start, segment().time.end > start ? segment().time.end : 2 * max_time};
  if (hole.length() > 0)
    slice_.end = std::min(slice_.end, hole.start > start ? hole.start : hole.end);
  is_in_hole_ = hole.contains(start);
  weight_ = is_in_hole_ || segment().time.end <= start ? 0 : segment().weight;
  tally_ = weight_ > 0 ? &loops_[segment().loop] : &uncounted_;
  const auto slow = std::ranges::find(slowest_, at_);
  slow_step_ = slow != slowest_.end() ? &slow_steps_[slow - slowest_.begin()] : nullptr;
}

void GpuSweep::reach(const GpuOp& op, const Launch* launch) {
  if (ops_ == 0) {
    first_start_ = op.start;
    if (launch != nullptr && slice_.start < plan_.counted.start)
      add_edge_gap({plan_.counted.start, op.start}, op, *launch);
  } else if (op.start > last_op_.end) {
    advance(last_op_.end);
    add_gap({{last_op_.end, op.start}, last_op_, last_thread_, op, launch});
  }
  advance(op.start);
}

void GpuSweep::merge(const GpuSweep& earlier) {
  first_start_ = earlier.first_start_;
  busy_earlier_ = earlier.busy_.before(max_time);
  for (const auto& [loop, tally] : earlier.loops_) loops_[loop].merge(tally);
  uncounted_.merge(earlier.uncounted_);
  step_work_.merge(earlier.step_work_);
  for (std::size_t i = 0; i < slow_steps_.size(); ++i) slow_steps_[i].merge(earlier.slow_steps_[i]);
  const SweptGpu& more = earlier.found_;
  found_.trace.kernel_count += more.trace.kernel_count;
  found_.trace.kernel_ns += more.trace.kernel_ns;
  found_.trace.span += more.trace.span;
  for (const IdleCauseName& name : idle_causes)
    found_.counted_idle[name.cause] += more.counted_idle[name.cause];
  std::ranges::copy(more.long_gaps, std::back_inserter(found_.long_gaps));
  collectives_.resize(std::max(collectives_.size(), earlier.collectives_.size()));
  std::copy_n(earlier.collectives_.begin(), std::min(earlier.at_, earlier.collectives_.size()),
              collectives_.begin());
  least_long_gap_ = std::max(least_long_gap_, earlier.least_long_gap_);
  std::copy_n(more.busy_ns.begin(), earlier.at_, found_.busy_ns.begin());
  std::copy_n(more.first_launches.begin(), earlier.at_, found_.first_launches.begin());
}

[[gnu::flatten]] void GpuSweep::add(const GpuOp& op, CostKind kind, const Launch* launch,
                                    const CheckedUpload* check) {
  reach(op, launch);
  if (ops_++ == 0 || op.end >= last_op_.end) {
    last_op_ = op;
    if (op.migration == Migration::none)
      last_thread_ = launch != nullptr ? std::optional{launch->thread} : std::nullopt;
  }
  if (op.kind == OpKind::kernel) {
    ++found_.trace.kernel_count;
    found_.trace.kernel_ns += op.end - op.start;
    last_kernel_.name = op.name;
  }
  const Nanos exposed = busy_.add({op.start, op.end}, BusyTime::layer_of(kind));
  if (watcher_ != nullptr) watcher_->see_op(op, BusyTime::layer_of(kind));
  if (launch != nullptr && op.process == segment().process) {
    if (!found_.first_launches[at_]) {
      found_.first_launches[at_] = launch->time.start;
      if (launch->range != 0) tally_->code.add_range(launch->range, 1);
    }
    if (launch->stack != 0 && launch->from_main_thread) tally_->code.add_stack(launch->stack, 1);
  }
  if (weight_ == 0) return;

  if (plan_.is_in_steps(segment())) step_work_.add(op, kind, weight_, launch, host_);
  if (kind == CostKind::communication) {
    collectives_.resize(plan_.segments.size());
    collectives_[at_] = {collectives_[at_].first + 1,
                         collectives_[at_].second + float(op.end - op.start)};
  }
  const bool is_fault = kind == CostKind::page_fault;
  tally_->add_op(op, kind, weight_, exposed, is_fault ? last_kernel_ : op, host_.catalog());
  if (is_fault) tally_->profile.all_faults_ns += weight_ * double(faults_.add({op.start, op.end}));
  if (check != nullptr) {
    Cost& cost = tally_->profile[kind];
    const double bytes = weight_ * double(op.bytes);
    cost.checked_bytes += bytes;
    if (check->repeat)
      (check->repeat == UploadRepeat::unchanged ? cost.unchanged_bytes : cost.returned_bytes) +=
          bytes;
  }
  if (watcher_ != nullptr && kind != CostKind::compute)
    watcher_->see_cost(kind, op, is_fault ? op.end - op.start : exposed);
}

void GpuSweep::add_gap(const Gap& gap) {
  if (gap.time.end > slice_.end || weight_ == 0 || segment().is_rare_stall) {
    if (plan_.holes.overlap(gap.time) > 0 || suspensions_.overlap(gap.time) > 0) {
      return add_unexplained_gap(gap.time);
    }
  }
  const GapExplanation explanation = explainer_.explain(gap, ops_);
  const ExplainedGap explained{gap.time, explanation, segment().is_startup, weight_ > 0};
  if (watcher_ != nullptr) watcher_->see_gap(explained, host_);
  const double weight = weight_ > 0 ? weight_ : 1;
  const IdlePiece* longest = explanation.pieces.data();
  for (const IdlePiece& piece : explanation.pieces) {
    if (piece.length == 0) continue;
    if (piece.length > longest->length) longest = &piece;
    const IdleCause cause = explained.cause_of(piece);
    (weight_ > 0 ? found_.counted_idle : found_.trace.span.idle)[cause] += piece.length;
    if (explanation.was_queued && cause == IdleCause::launch) {
      // The GPU's own latency is no line's fault.
      tally_->profile.idle[cause].ns += weight * double(piece.length);
      tally_->profile.queue_latency_ns += weight * double(piece.length);
    } else if (cause == piece.cause) {
      tally_->add_idle(piece, weight, gap.after, host_);
    } else {
      tally_->add_idle({cause, piece.length, piece.blamed}, weight, gap.after, host_);
    }
    if (slow_step_ != nullptr) slow_step_->add_idle(piece, 1, gap.after, host_);
  }
  if (weight_ == 0) return;
  if (!explanation.was_queued) tally_->profile.idle[explained.cause_of(*longest)].count += weight_;
  if (gap.time.length() > least_long_gap_)
    add_long_gap(gap.time, explanation.pieces, explained.cause_of(*longest));
}

/// The host's calls cannot say why the GPU waited beside a hole or a suspension.
void GpuSweep::add_unexplained_gap(Interval time) {
  TimeSplit& span = found_.trace.span;
  const Nanos untraced = plan_.holes.overlap(time);
  const Nanos suspended = untraced > 0 ? 0 : suspensions_.overlap(time);
  span.untraced += untraced;
  span.idle[IdleCause::suspended] += suspended;
  span.idle[IdleCause::unknown] += time.length() - untraced - suspended;
  tally_->profile.idle[IdleCause::suspended].ns += weight_ * double(suspended);
  if (watcher_ != nullptr)
    watcher_->see_unexplained_gap(time, suspended > 0 ? IdleCause::suspended : IdleCause::unknown);
}

void GpuSweep::add_long_gap(Interval time, std::span<const IdlePiece> pieces, IdleCause cause) {
  LongGap& gap = found_.long_gaps.emplace_back(LongGap{time, cause});
  Blame blame;
  for (const IdlePiece& piece : pieces) {
    if (piece.cause != cause && cause != IdleCause::startup) continue;
    gap.cause_ns += weight_ * double(piece.length);
    if (time.length() >= second && piece.blamed.time.length() > 0)
      blame.add(piece.blamed, double(piece.length), host_);
  }
  if (!blame.empty()) gap.place = blame.place(host_.catalog());
  if (found_.long_gaps.size() < 2 * long_gaps_kept) return;
  keep_longest(found_.long_gaps);
  least_long_gap_ = found_.long_gaps.back().time.length();
}

/// A gap before the first operation or after the last counts in the profile, but not in the span.
void GpuSweep::add_edge_gap(Interval time, const GpuOp& beside, const Launch& launch) {
  if (time.length() == 0) return;
  advance(time.start);
  const auto before =
      std::tuple{found_.trace.span, found_.counted_idle, std::exchange(watcher_, nullptr)};
  add_gap({time, {.process = beside.process}, {}, beside, &launch});
  std::tie(found_.trace.span, found_.counted_idle, watcher_) = before;
}

/// Where nothing repeats, start-up is among the gaps, so three may be one-offs. A single step
/// cannot show what recurs.
void GpuSweep::find_one_offs() {
  keep_longest(found_.long_gaps);
  const double steps = found_.profile.steps;
  const std::size_t most = steps == 0 ? 3 : steps < 1.5 ? 0 : 1;
  ByCause<std::vector<LongGap*>> by_cause;
  for (LongGap& gap : found_.long_gaps) {
    // These are counted from stack samples, between trace windows too.
    if (gap.cause < IdleCause::checkpoint && plan_.untraced_stalls.idle[gap.cause].ns == 0)
      by_cause[gap.cause].push_back(&gap);
  }
  for (const std::vector<LongGap*>& gaps : by_cause.values) {
    const Nanos usual = gaps.size() > most ? gaps[most]->time.length() : least_long_gap_;
    for (LongGap* gap : gaps | std::views::take(most)) {
      gap->is_one_off = gap->time.length() > 2 * usual;
      if (gap->is_one_off) found_.profile.idle[gap->cause].once_ns += gap->cause_ns;
    }
  }
}

/// The same collectives move the same bytes, so what they take beyond their least is a wait.
double GpuSweep::late_ranks_ns() const {
  std::map<std::uint32_t, float> least;
  double late_ns = 0;
  for (const bool knows_least : {false, true}) {
    for (std::size_t at = 0; at < collectives_.size(); ++at) {
      const auto [count, ns] = collectives_[at];
      if (!plan_.is_timed_step(plan_.segments[at])) continue;
      float& known = least.try_emplace(count, ns).first->second;
      known = std::min(known, ns);
      if (knows_least) late_ns += plan_.segments[at].weight * (ns - known);
    }
  }
  return late_ns;
}

/// A slow step's cause is whatever it had the most more of than the mean step.
void GpuSweep::explain_slow_steps(const Profile& usual, const LaunchSites& sites) {
  for (const Tally& tally : slow_steps_) {
    const Profile own = tally.finish(sites, host_.catalog());
    const double busy_excess = own.busy_ns() - usual.busy_ns() / usual.steps;
    // A collective that runs longer than usual waits for another rank.
    const double waited = std::max(
        0.0,
        std::min(busy_excess, own.communication_ns() - usual.communication_ns() / usual.steps));
    double most_excess = busy_excess - waited;
    SlowStep& step = found_.slowest.emplace_back();
    for (const IdleCauseName& name : idle_causes) {
      const double excess = own.idle[name.cause].ns - usual.idle[name.cause].ns / usual.steps +
                            (name.cause == IdleCause::other_rank ? waited : 0);
      if (excess <= std::max(most_excess, 1.0)) continue;
      most_excess = excess;
      step.cause = name.cause;
    }
    if (step.cause) step.place = own.idle[*step.cause].blame.place(host_.catalog());
  }
}

SweptGpu GpuSweep::finish(const LaunchSites& sites) {
  if (last_thread_) {
    // Nothing says what the job did after this process had ended.
    const Nanos end = std::min(
        plan_.counted.end, host_.catalog().processes[last_op_.process].ended.value_or(max_time));
    host_.read_until(end);
    add_edge_gap({last_op_.end, end}, {.process = last_op_.process},
                 {.time = {end, end}, .thread = *last_thread_});
  }
  found_.span = {first_start_, last_op_.end};
  advance(plan_.counted.end);
  GpuTrace& trace = found_.trace;
  BusyTime::Totals busy = busy_.before(max_time);
  std::ranges::transform(busy, busy_earlier_, busy.begin(), std::plus{});
  trace.span.total = last_op_.end - first_start_;
  trace.span.compute = busy[BusyTime::small_grid];
  trace.span.communication = busy[BusyTime::communication] - trace.span.compute;
  trace.span.copy = busy[BusyTime::layers - 1] - busy[BusyTime::communication];
  trace.comm_ns = busy[BusyTime::layers];
  trace.overlap_ns = trace.comm_ns - trace.span.communication;

  std::map<LoopId, Profile> loops;
  Profile& all = found_.profile;
  for (const auto& [loop, tally] : loops_) {
    all.merge(loops[loop] = tally.finish(sites, host_.catalog()));
    found_.loop_places[loop] = tally.code.place(host_.catalog()).where;
  }
  for (const auto& [loop, own] : loops) {
    const auto claim = [&steps = own.steps](Cost& sum, const Cost& part) {
      if (part.ns >= nearly_all * sum.ns) sum.steps = steps;
    };
    for (const IdleCauseName& name : idle_causes) claim(all.idle[name.cause], own.idle[name.cause]);
    for (std::size_t kind = 0; kind < cost_kinds; ++kind) claim(all.busy[kind], own.busy[kind]);
  }
  const Profile uncounted = uncounted_.finish(sites, host_.catalog());
  for (const IdleCauseName& name : idle_causes) {
    trace.span.idle[name.cause] += found_.counted_idle[name.cause];
    const bool is_counted = 2 * found_.counted_idle[name.cause] >= trace.span.idle[name.cause];
    trace.idle_places[name.cause] =
        (is_counted ? all : uncounted).idle[name.cause].blame.place(host_.catalog());
  }
  all.late_ranks_ns = late_ranks_ns();
  find_one_offs();
  found_.step_profile = plan_.main_loop == no_loop ? all : loops[plan_.main_loop];
  found_.step_work = step_work_.all();
  explain_slow_steps(loops[plan_.main_loop], sites);
  return std::move(found_);
}

}  // namespace gpuwhy

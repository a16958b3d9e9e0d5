#include "tracer/windows/record_switch.hpp"

#include "model/call_kind.hpp"
#include "tracer/guest.hpp"
#include "tracer/operators/operator_hooks.hpp"
#include "tracer/range_log.hpp"

namespace gpuwhy {
namespace {

/// Failed attempts hold the job's threads ever longer, but for at most 0.5% of the time.
constexpr Nanos shortest_timeout = 250 * microsecond;
constexpr int most_doublings = 5;
constexpr int retry_delay_per_timeout = 200;
constexpr Nanos arming_horizon = 300 * millisecond;

/// A window goes on for two more steps in the hope of an idle GPU, or for this many launches.
constexpr std::uint64_t least_extra_launches = 8;
constexpr std::uint64_t attempts_after_launches = 8;
constexpr Nanos longest_extension = 200 * millisecond;

/// A call that began before CUPTI was finalized must end before it is back. Else CUPTI writes to
/// what it has freed.
constexpr Nanos least_time_detached = 30 * millisecond;

/// More than can begin between two flushes, at the shortest period of windows.
constexpr std::size_t remembered_pauses = 16;

}  // namespace

RecordSwitch::RecordSwitch(const RecordKinds& kinds, StackSampler& stacks,
                           wire::LaunchTotals& totals, std::unique_ptr<Schedule> schedule)
    : kinds_{kinds}, stacks_{stacks}, totals_{totals}, schedule_{std::move(schedule)} {
  arm(schedule_->review(now(), work_));
}

Moment RecordSwitch::now() const {
  return {wire::now(), wire::read_clock(CLOCK_REALTIME), rhythm_.launches()};
}

void RecordSwitch::arm(const Trigger& trigger) {
  const Nanos time = std::max(trigger.time, retry_at_);
  due_time_ = time;
  // Until then, launches need not even read the clock.
  due_launches_ = time - wire::now() < arming_horizon ? trigger.launches : Trigger::never;
  if (quick_ != nullptr)
    quick_->set_deadline(due_launches_ != Trigger::never ? time : QuickLaunches::no_deadline);
}

void RecordSwitch::detach_with(Attachment& attachment, QuickLaunches& quick) {
  attachment_ = &attachment;
  quick_ = &quick;
}

bool RecordSwitch::enter(CallKind kind, std::uintptr_t what, Correlation correlation) {
  if (!gate_.enter()) return false;
  operator_hooks::on_call(kind);
  if (kind != CallKind::graph_launch) return true;
  spoiled_.on_graph_launch(what, correlation, state_ == State::on);
  // A traced graph that runs with records off would fail once CUPTI is finalized.
  if (state_ != State::on && !is_detached_ && !must_stay_attached_) must_stay_attached_ = true;
  return true;
}

bool RecordSwitch::hold_while_attached() {
  const std::uint64_t seen = detaches_;
  const auto is_gone = [this, seen] { return is_detached_ || detaches_ != seen; };
  if (!gate_.hold(is_gone)) return false;
  if (!is_gone()) return true;
  gate_.release();
  return false;
}

void RecordSwitch::leave(CallKind kind, std::uintptr_t what, Correlation correlation,
                         bool succeeded) {
  // A runtime call that is not traced may make several of the driver's.
  thread_local Correlation previous = 0;
  const bool has_ended = CallGate::in_outermost_call() && succeeded;
  const bool counts =
      has_ended && submits_work(kind) && std::exchange(previous, correlation) != correlation;
  // Counted inside the gate, so that no switch comes between a launch and its count.
  const std::uint64_t launches = counts ? count_launch(kind, what, correlation) : 0;
  gate_.leave();
  const bool may_switch = counts && launches_kernels(kind);
  if (may_switch && launches >= due_launches_ && wire::now() >= due_time_) switch_if_due(false);
  const bool has_waited = has_ended && (kind == CallKind::sync || kind == CallKind::blocking_copy);
  const bool may_change = is_detached_ || (may_detach() && state_ == State::on);
  if (has_waited && may_change && rhythm_.launches() >= due_launches_) switch_if_due(true);
}

std::uint64_t RecordSwitch::count_launch(CallKind kind, std::uintptr_t what,
                                         Correlation correlation) {
  // Another thread may have begun a later call, and left it before this one.
  Correlation last = last_launch_;
  while (is_later(correlation, last) && !last_launch_.compare_exchange_weak(last, correlation)) {
  }
  if (kind == CallKind::graph_launch) graph_launches_.fetch_add(1, std::memory_order_relaxed);
  // A copy is the runtime's call to CUPTI, and the driver's to a hook. So all count as alike.
  const bool is_told_apart = launches_kernels(kind) || attachment_ == nullptr;
  return rhythm_.add(is_told_apart ? what : wire::LaunchBuffer::any_transfer);
}

void RecordSwitch::count_buffered(std::span<const wire::LaunchBuffer::Call> launches) {
  using Buffer = wire::LaunchBuffer;
  graph_launches_ += std::ranges::count(launches, Buffer::Kind::graph, &Buffer::Call::kind);
  rhythm_.add_buffered(launches);
}

void RecordSwitch::switch_if_due(bool after_wait) {
  const std::unique_lock lock{mutex_, std::try_to_lock};
  if (!lock || rhythm_.launches() < due_launches_ || wire::now() < due_time_) return;
  if (state_ == State::on && may_detach() && extend_or_detach(after_wait)) return;
  if (is_detached_) return attach_if_idle(after_wait);
  if (!after_wait && close_gate()) switch_records();
}

void RecordSwitch::attach_if_idle(bool after_wait) {
  // Launches that find the GPU busy must not use up the attempts after waits, which seldom do.
  Nanos& next_attempt = next_attach_attempts_[after_wait ? 1 : 0];
  const Nanos began = wire::now();
  if (began < next_attempt || !attachment_->can_change()) return;
  if (!attachment_->has_room()) return arm(schedule_->switched(false, now()));
  if (!close_gate()) return;
  if (attachment_->can_change() && !attachment_->has_work_in_flight()) return switch_records();
  gate_.open();
  next_attempt = began + retry_delay_per_timeout * std::min(wire::now() - began, shortest_timeout);
}

bool RecordSwitch::close_gate() {
  const Nanos timeout = shortest_timeout << failed_attempts_;
  const Nanos deadline = wire::now() + timeout;
  bool is_closed = gate_.close(std::chrono::nanoseconds{timeout});
  // Only a thread within the gate opens the quick way, so that now stays closed.
  if (is_closed && quick_ != nullptr && !quick_->close(deadline - wire::now())) {
    gate_.open();
    is_closed = false;
  }
  failed_attempts_ = is_closed ? 0 : std::min(failed_attempts_ + 1, most_doublings);
  if (!is_closed) due_time_ = retry_at_ = wire::now() + retry_delay_per_timeout * timeout;
  return is_closed;
}

/// For when another profiler is about to use CUPTI, so that a thread that stays is no reason to
/// stop.
void RecordSwitch::close_gate_anyway() {
  constexpr Nanos timeout = 100 * millisecond;
  gate_.close(std::chrono::nanoseconds{timeout});
  if (quick_ != nullptr) quick_->close(timeout);
}

/// False once the window has gone on for long enough.
bool RecordSwitch::extend_or_detach(bool after_wait) {
  if (!extension_) extension_ = {.start = wire::now(), .first_launch = rhythm_.launches()};
  Extension own = *extension_;
  const auto most = std::max<std::uint64_t>(2ULL * work_.step_launches, least_extra_launches);
  const std::uint64_t extra = rhythm_.launches() - own.first_launch;
  if (!after_wait && extra < own.next_attempt) return true;
  own.next_attempt = extra + most / attempts_after_launches;
  const Attachment::Outcome outcome = detach_if_idle();
  if (outcome == Attachment::Outcome::detached) return true;
  // The idle moment may just have been missed.
  const bool starts_again =
      outcome == Attachment::Outcome::unknown && wire::now() < own.start + longest_extension;
  extension_ = starts_again ? Extension{own.start, rhythm_.launches()} : own;
  return starts_again || extra < most;
}

/// Records stay on to the last, so that no graph runs between their end and CUPTI's.
Attachment::Outcome RecordSwitch::detach_if_idle() {
  auto outcome = Attachment::Outcome::unknown;
  if (!attachment_->can_change() || !close_gate()) return outcome;
  const Moment moment = now();
  shielded([&] {
    outcome = attachment_->detach_if_idle([&] {
      change_to(State::off, moment);
      totals_.launches_before_detaching = moment.launches;
      totals_.detached_at = moment.time;
      ++detaches_;
      is_detached_ = true;
    });
  });
  gate_.open();
  if (is_detached_) {
    retry_at_ = wire::now() + least_time_detached;
    arm(schedule_->switched(false, now()));
  }
  return outcome;
}

/// Opens the gate, which must be closed.
void RecordSwitch::switch_records() {
  const bool on = state_ != State::on;
  CUptiResult result = CUPTI_SUCCESS;
  if (is_detached_.exchange(false)) {
    // It may have opened again if the gate could not be closed.
    quick_->close(0);
    is_detached_ = !attachment_->attach_again();
    if (is_detached_) result = CUPTI_ERROR_NOT_INITIALIZED;
  } else if (state_ == State::lent) {
    std::exchange(prepare_reclaim_, {})();
    result = kinds_.claim();
  }
  if (result == CUPTI_SUCCESS) result = kinds_.switch_work(on);
  if (on && result != CUPTI_SUCCESS) {
    // Half a trace would pass what it lacks off as idle time.
    if (!is_detached_) kinds_.switch_work(false);
    schedule_ = std::make_unique<Schedule>();
  } else {
    change_to(on ? State::on : State::off, now());
    if (!on) has_paused_ = true;
  }
  gate_.open();
  arm(schedule_->switched(on, now()));
}

void RecordSwitch::keep_attached() {
  if (attachment_ == nullptr || (must_stay_attached_ && !is_detached_)) return;
  const std::lock_guard lock{mutex_};
  if (is_detached_) {
    close_gate_anyway();
    switch_records();
  }
  must_stay_attached_ = is_shared_ = true;
}

void RecordSwitch::change_to(State next, const Moment& moment) {
  extension_.reset();
  if (state_ == State::on) {
    last_traced_ = last_launch_;
    paused_ = moment;
    if (last_pauses_.size() == remembered_pauses) last_pauses_.erase(last_pauses_.begin());
    last_pauses_.push_back({moment.time, INT64_MAX});
  } else {
    close_pause(moment);
    if (next == State::on) last_pauses_.back().end = moment.time;
  }
  state_ = next;
  totals_.detached_at = 0;
  rhythm_.set_timing(next == State::off);
  stacks_.pause(next != State::on);
  RangeLog::instance().pause(next != State::on);
  operator_hooks::pause(next != State::on);
}

void RecordSwitch::close_pause(const Moment& moment) {
  const Moment since = std::exchange(paused_, moment);
  pauses_.push_back(
      {.start = since.time,
       .end = moment.time,
       .reason = state_ == State::lent ? HoleReason::other_profiler : HoleReason::switched_off,
       .correlation = last_traced_,
       .launches = moment.launches - since.launches});
}

std::vector<LoggedStep> RecordSwitch::harvest_steps() {
  catch_up();
  std::vector<LoggedStep> steps = rhythm_.harvest_steps();
  if (quick_ != nullptr) quick_->set_timed(rhythm_.step_end());
  return steps;
}

std::vector<Hole> RecordSwitch::review(double nodes_per_graph, std::uint64_t migrations) {
  const std::uint32_t step_launches = rhythm_.step_launches();
  const std::lock_guard lock{mutex_};
  catch_up();
  const Moment moment = now();
  // A short stretch may hold any part of a step.
  if (const std::uint64_t launches = moment.launches - reviewed_launches_;
      launches > step_launches) {
    const std::uint64_t graphs = graph_launches_;
    const std::uint64_t recent = graphs - std::exchange(reviewed_graph_launches_, graphs);
    work_.graph_launch_share = std::min(1.0, double(recent) / double(launches));
    reviewed_launches_ = moment.launches;
  }
  work_.step_launches = step_launches;
  work_.nodes_per_graph = nodes_per_graph;
  work_.operators_per_launch = operator_hooks::operators_per_launch();
  work_.traces_migrations = kinds_.optional.is_granted(OptionalKind::migrations);
  work_.migrations = migrations;
  work_.may_detach = may_detach();
  if (state_ != State::on) close_pause(moment);
  if (const std::uint64_t dropped = spoiled_.take_dropped_count(); dropped > 0) {
    // The pause that they belong to may have been sent already.
    if (pauses_.empty()) {
      pauses_.push_back({.start = paused_.time,
                         .end = paused_.time,
                         .reason = HoleReason::switched_off,
                         .correlation = last_traced_});
    }
    pauses_.back().launches += dropped;
  }
  if (state_ != State::lent) arm(schedule_->review(moment, work_));
  // The job has slowed, so that the budget now pays for more.
  if (due_launches_ > moment.launches + work_.step_launches + least_extra_launches)
    extension_.reset();
  return std::exchange(pauses_, {});
}

std::vector<Interval> RecordSwitch::last_pauses() {
  const std::lock_guard lock{mutex_};
  return last_pauses_;
}

std::optional<CUptiResult> RecordSwitch::add_kind(OptionalKind kind) {
  if (state_ != State::on) return std::nullopt;
  const std::lock_guard lock{mutex_};
  if (state_ != State::on || !kinds_.optional.is_pending(kind)) return std::nullopt;
  return kinds_.add(kind);
}

void RecordSwitch::ask_for_window() {
  const std::lock_guard lock{mutex_};
  schedule_->ask_for_window();
}

void RecordSwitch::retire() {
  operator_hooks::stop();
  const std::lock_guard lock{mutex_};
  schedule_ = std::make_unique<Schedule>();
  pauses_.clear();
  arm({state_ == State::on ? 0 : Trigger::never});
}

void RecordSwitch::leave_alone() {
  operator_hooks::stop();
  const std::lock_guard lock{mutex_};
  schedule_ = std::make_unique<Schedule>();
  arm({});
}

void RecordSwitch::lend() {
  const std::lock_guard lock{mutex_};
  arm({});
  if (state_ == State::lent) return;
  close_gate_anyway();
  if (state_ == State::on) {
    kinds_.switch_work(false);
    schedule_->switched(false, now());
  }
  kinds_.release();
  change_to(State::lent, now());
  gate_.open();
  // It would be given any buffer of ours that came back later.
  kinds_.flush(true);
}

void RecordSwitch::reclaim(std::function<void()> prepare) {
  const std::lock_guard lock{mutex_};
  if (state_ != State::lent) return;
  prepare_reclaim_ = std::move(prepare);
  arm({0});
}

}  // namespace gpuwhy

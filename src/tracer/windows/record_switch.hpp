#pragma once

#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "model/interval.hpp"
#include "tracer/cupti/record_kinds.hpp"
#include "tracer/hooks/cupti_entry.hpp"
#include "tracer/hooks/quick_launches.hpp"
#include "tracer/stacks/stack_sampler.hpp"
#include "tracer/windows/attachment.hpp"
#include "tracer/windows/call_gate.hpp"
#include "tracer/windows/launch_rhythm.hpp"
#include "tracer/windows/schedule.hpp"
#include "tracer/windows/spoiled_launches.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy {

/// Switches tracing off and on as a Schedule or another profiler asks, at the only safe moment: as
/// a thread of the job leaves a launch, with no other inside a traced call. Thread-safe.
class RecordSwitch {
 public:
  enum class State { on, off, lent };

  RecordSwitch(const RecordKinds& kinds, StackSampler& stacks, wire::LaunchTotals& totals,
               std::unique_ptr<Schedule> schedule);

  /// The calling thread enters or leaves a traced call. True for its outermost.
  bool enter(CallKind kind, std::uintptr_t what, Correlation correlation);
  void leave(CallKind kind, std::uintptr_t what, Correlation correlation, bool succeeded);

  /// In place of both, for launches that took the quick way.
  void count_buffered(std::span<const wire::LaunchBuffer::Call> launches);

  /// From now on a window ends by detaching CUPTI, if the GPU falls idle about then.
  void detach_with(Attachment& attachment, QuickLaunches& quick);
  /// Brings CUPTI back if it is gone, and never detaches it again.
  void keep_attached();
  /// Holds the gate, unless CUPTI is gone or goes meanwhile.
  bool hold_while_attached();

  State state() const { return state_; }
  bool is_detached() const { return is_detached_; }
  std::uint64_t detaches() const { return detaches_; }
  /// Whether CUPTI is kept attached for the job's own profiler.
  bool is_shared() const { return is_shared_; }
  /// Whether records have ever been switched off with CUPTI attached, to save their cost.
  bool has_paused() const { return has_paused_; }
  CallGate& gate() { return gate_; }
  std::uint64_t launches() const { return rhythm_.launches(); }
  int threads_in_cuda() { return gate_.threads_inside() + catch_up(); }
  SpoiledLaunches& spoiled_launches() { return spoiled_; }

  /// The steps since the last call. For the thread that reviews.
  std::vector<LoggedStep> harvest_steps();

  /// The latest times without tracing. One that still lasts has no end.
  std::vector<Interval> last_pauses();

  /// Asks CUPTI for a kind that is pending. Nothing outside a trace window.
  std::optional<CUptiResult> add_kind(OptionalKind kind);

  /// No switch happens while this is held.
  std::unique_lock<std::recursive_mutex> hold() { return std::unique_lock{mutex_}; }

  /// Consults the schedule, and returns the time without tracing since the last call.
  std::vector<Hole> review(double nodes_per_graph, std::uint64_t migrations);

  /// Has the next review open a trace window, or lengthen the open one.
  void ask_for_window();

  /// Switches off at the next chance, for good.
  void retire();

  /// Never switches again, since the records are another tool's.
  void leave_alone();

  /// Stops all records and collects them, so that another profiler can have CUPTI's.
  void lend();

  /// That profiler is done. `prepare` runs just before records are claimed again.
  void reclaim(std::function<void()> prepare);

 private:
  /// Of a window that goes on until the GPU falls idle.
  struct Extension {
    Nanos start = 0;
    std::uint64_t first_launch = 0;
    std::uint64_t next_attempt = 0;  ///< In launches since the first.
  };

  Moment now() const;
  std::uint64_t count_launch(CallKind kind, std::uintptr_t what, Correlation correlation);
  bool may_detach() const {
    return attachment_ != nullptr && !must_stay_attached_ && cupti_entry::is_guarded();
  }
  void switch_if_due(bool after_wait);
  void attach_if_idle(bool after_wait);
  /// Returns how many threads are inside a quick call.
  int catch_up() { return quick_ != nullptr ? quick_->catch_up() : 0; }
  bool close_gate();
  void close_gate_anyway();
  void switch_records();
  bool extend_or_detach(bool after_wait);
  Attachment::Outcome detach_if_idle();
  void change_to(State next, const Moment& moment);
  void close_pause(const Moment& moment);
  void arm(const Trigger& trigger);

  const RecordKinds kinds_;
  StackSampler& stacks_;
  CallGate gate_;
  wire::LaunchTotals& totals_;
  LaunchRhythm rhythm_{totals_};
  SpoiledLaunches spoiled_;
  std::atomic<std::uint64_t> graph_launches_ = 0;
  std::atomic<Correlation> last_launch_ = 0;
  std::atomic<State> state_ = State::on;
  std::atomic<std::uint64_t> due_launches_ = Trigger::never;
  std::atomic<Nanos> due_time_ = 0;
  Attachment* attachment_ = nullptr;
  QuickLaunches* quick_ = nullptr;
  std::atomic<bool> is_detached_ = false;
  std::atomic<bool> must_stay_attached_ = false;
  std::atomic<bool> is_shared_ = false;
  std::atomic<bool> has_paused_ = false;
  std::atomic<std::uint64_t> detaches_ = 0;

  /// Detaching calls back, for the last records.
  std::recursive_mutex mutex_;
  std::unique_ptr<Schedule> schedule_;
  std::function<void()> prepare_reclaim_;
  RecentWork work_;
  std::uint64_t reviewed_launches_ = 0;
  std::uint64_t reviewed_graph_launches_ = 0;
  int failed_attempts_ = 0;
  Nanos retry_at_ = 0;
  std::array<Nanos, 2> next_attach_attempts_{};  ///< After a launch, and after a wait.
  std::optional<Extension> extension_;
  Moment paused_;
  std::vector<Interval> last_pauses_;
  Correlation last_traced_ = 0;
  std::vector<Hole> pauses_;
};

}  // namespace gpuwhy

#pragma once

#include <array>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "analysis/host/activity.hpp"
#include "analysis/host/call_sample_weights.hpp"
#include "analysis/host/launch_table.hpp"
#include "analysis/host/sample_list.hpp"
#include "analysis/host/track.hpp"
#include "model/event_source.hpp"

namespace gpuwhy {

/// The GPU's clock is only estimated, so an operation may seem to start before its launch.
constexpr Nanos clock_skew = 2 * millisecond;

/// Reaches the sample of a native call, which takes tens of microseconds and precedes the call.
constexpr Nanos call_margin = 200 * microsecond;

struct CallMark {
  CallKind kind = CallKind::other;
  Correlation correlation = 0;
  bool releases_memory = false;
};

struct RangeMark {
  Nanos began = 0;
  NameId name = 0;
  NameId annotation = 0;  ///< `name`, or for an operator the annotation around it.
  Activity activity = Activity::other;
};

struct ThreadHistory {
  Track<CallMark> calls;
  Track<RangeMark> ranges;
  SampleList samples;
  StackSample last_call_sample;
};

/// What the job's threads did lately, read in step with the GPU's operations.
class HostHistory {
 public:
  /// `activities` must outlive this. Without them it serves only to find launches. `step_names`
  /// marks the names of the ranges that begin a step, and may be empty.
  HostHistory(const EventSource& source, std::span<const Activity> activities,
              Interval time = all_time, std::vector<bool> step_names = {});
  /// A history of the same file that knows only `time`.
  HostHistory(const EventSource& source, const HostHistory& whole, Interval time);

  void read_until(Nanos time);

  /// Reads on to the operation's start and returns its launch, or null. Operations come in order.
  const Launch* launch_of(const GpuOp& op);

  const ThreadHistory& thread(ProcessId process, ThreadId id) { return find_thread(process, id); }

  /// A thread that only serves another, such as PyTorch's autograd thread, has no stacks or ranges
  /// of its own. For it, these give the main thread's stacks and the process's annotations.
  std::span<const StackSample> samples_around(ProcessId process, ThreadId id, Interval time,
                                              bool needs_timed = false);
  const Track<RangeMark>& ranges_around(ProcessId process, ThreadId id, Interval time);
  /// The same for the exact stacks of an imported trace. 0 where it is unknown.
  StackId stack_at(ProcessId process, ThreadId id, Nanos time) {
    const ThreadHistory* main = processes_[process].main_thread;
    const StackId own = find_thread(process, id).samples.stack_at(time);
    return own == 0 && main != nullptr ? main->samples.stack_at(time) : own;
  }

  /// Whether the process's threads are sampled by the clock, as Python's are.
  bool has_timed_samples(ProcessId process) const { return processes_[process].timed_samples; }

  /// How many calls a sample stands for, in a process that has no timed samples.
  double weight_of(const StackSample& sample) const {
    return processes_[sample.process].sample_weights.of(sample);
  }

  /// A quick test that neither a range nor a sample lies near `time`, as for most gaps.
  bool is_unsampled(ProcessId process, Interval time) {
    const Interval known = processes_[process].unsampled;
    return (time.start >= known.start && time.end <= known.end) || find_unsampled(process, time);
  }

  bool has_ranges(ProcessId process) const { return processes_[process].has_ranges; }

  Interval steps(ProcessId process) const { return processes_[process].step; }

  Activity activity_of(StackId stack) const { return stack_activities_[stack]; }
  const Catalog& catalog() const { return catalog_; }

 private:
  struct Process {
    std::unordered_map<ThreadId, ThreadHistory> threads;
    std::array<std::pair<ThreadId, ThreadHistory*>, 2> recent_threads;
    const ThreadHistory* main_thread = nullptr;
    StackId main_stack = 0;
    bool timed_samples = false;
    bool has_ranges = false;
    Track<RangeMark> annotations;
    std::vector<Interval> sampled;  ///< Near a sample of any thread.
    Interval unsampled{0, -1};
    LaunchTable launches;
    CallSampleWeights sample_weights;
    std::uint32_t steps = 0;
    Interval step{max_time, -max_time};  ///< Of all step ranges so far.
  };

  ThreadHistory& find_thread(ProcessId process, ThreadId id) {
    for (const auto& recent : processes_[process].recent_threads) {
      if (recent.first == id && recent.second != nullptr) return *recent.second;
    }
    return look_up_thread(process, id);
  }
  [[gnu::noinline]] ThreadHistory& look_up_thread(ProcessId process, ThreadId id);
  [[gnu::noinline]] bool find_unsampled(ProcessId process, Interval time);
  void read_context(Nanos until);
  void add(const HostCall& call);
  [[gnu::noinline]] void add(const Range& range);
  [[gnu::noinline]] void add(StackSample sample);

  const Catalog& catalog_;
  Cursor<HostCall> calls_;
  Cursor<Range> ranges_;
  Cursor<StackSample> samples_;
  std::vector<bool> step_names_;
  std::span<const Activity> stack_activities_;
  std::vector<std::optional<Activity>> name_activities_;
  std::vector<Process> processes_;
};

}  // namespace gpuwhy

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
  /// `step_names` marks the names of the ranges that begin a step, and may be empty.
  explicit HostHistory(const EventSource& source, std::vector<bool> step_names = {});

  /// Reads on to the operation's start and returns its launch, or null. Operations come in order.
  const Launch* launch_of(const GpuOp& op);

  const ThreadHistory& thread(ProcessId process, ThreadId id) { return find_thread(process, id); }

  /// A thread that only serves another, such as PyTorch's autograd thread, has no stacks or ranges
  /// of its own. For it, these give the main thread's stacks and the process's annotations.
  std::span<const StackSample> samples_around(ProcessId process, ThreadId id, Interval time);
  const Track<RangeMark>& ranges_around(ProcessId process, ThreadId id, Interval time);

  /// Whether the process's threads are sampled by the clock, as Python's are.
  bool has_timed_samples(ProcessId process) const { return processes_[process].timed_samples; }

  /// How many calls a sample stands for, in a process that has no timed samples.
  double weight_of(const StackSample& sample) const {
    return processes_[sample.process].sample_weights.of(sample);
  }

  bool has_ranges(ProcessId process) const { return processes_[process].has_ranges; }

  Activity activity_of(StackId stack) const { return stack_activities_[stack]; }
  const Catalog& catalog() const { return catalog_; }

 private:
  struct Process {
    std::unordered_map<ThreadId, ThreadHistory> threads;
    std::array<std::pair<ThreadId, ThreadHistory*>, 2> recent_threads;
    const ThreadHistory* main_thread = nullptr;
    bool timed_samples = false;
    bool has_ranges = false;
    Track<RangeMark> annotations;
    LaunchTable launches;
    CallSampleWeights sample_weights;
    std::uint32_t steps = 0;
    Nanos step_end = -EventSource::max_time;
  };

  ThreadHistory& find_thread(ProcessId process, ThreadId id) {
    for (const auto& recent : processes_[process].recent_threads) {
      if (recent.first == id && recent.second != nullptr) return *recent.second;
    }
    return look_up_thread(process, id);
  }
  [[gnu::noinline]] ThreadHistory& look_up_thread(ProcessId process, ThreadId id);
  void read_context(Nanos until);
  void add(const HostCall& call);
  [[gnu::noinline]] void add(const Range& range);
  [[gnu::noinline]] void add(const StackSample& sample);

  const Catalog& catalog_;
  Cursor<HostCall> calls_;
  Cursor<Range> ranges_;
  Cursor<StackSample> samples_;
  std::vector<bool> step_names_;
  std::vector<Activity> stack_activities_;
  std::vector<std::optional<Activity>> name_activities_;
  std::vector<Process> processes_;
};

}  // namespace gpuwhy

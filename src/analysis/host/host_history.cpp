#include "analysis/host/host_history.hpp"

#include "model/call_kind.hpp"

namespace gpuwhy {
namespace {

bool can_launch(CallKind kind) {
  return kind != CallKind::sync && kind != CallKind::allocation && kind != CallKind::compile &&
         kind != CallKind::tracer && kind != CallKind::queue_full;
}

void paint_range(Track<RangeMark>& track, const Range& range, Activity activity) {
  const bool is_annotation = range.kind == RangeKind::annotation;
  RangeMark mark{range.start, range.name, is_annotation ? range.name : 0, activity};
  if (const auto* outer = track.at(range.start)) {
    if (!is_annotation) mark.annotation = outer->value.annotation;
    mark.activity = nested(outer->value.activity, activity);
  }
  track.paint({range.start, range.end}, mark);
}

}  // namespace

HostHistory::HostHistory(const EventSource& source, std::span<const Activity> activities,
                         Interval time, std::vector<bool> step_names)
    : catalog_{source.catalog()},
      calls_{source.rows<HostCall>(time)},
      ranges_{source.rows<Range>(time)},
      samples_{source.rows<StackSample>(time)},
      step_names_{std::move(step_names)},
      stack_activities_{activities},
      name_activities_(catalog_.names.size()),
      processes_(catalog_.processes.size()) {}

HostHistory::HostHistory(const EventSource& source, const HostHistory& whole, Interval time)
    : catalog_{source.catalog()},
      calls_{source.rows<HostCall>(time)},
      ranges_{source.rows<Range>(time)},
      samples_{source.rows<StackSample>(time)},
      stack_activities_{whole.stack_activities_},
      name_activities_{whole.name_activities_},
      processes_(catalog_.processes.size()) {
  for (std::size_t id = 0; id < processes_.size(); ++id) {
    processes_[id].timed_samples = whole.processes_[id].timed_samples;
  }
}

void HostHistory::read_until(Nanos time) {
  while (const HostCall* call = calls_.next(time)) {
    read_context(call->start - 1);
    // A range that opens in the same tick as a call holds that call.
    while (const Range* range = ranges_.next(call->start)) add(*range);
    add(*call);
  }
  read_context(time);
}

[[gnu::flatten]] const Launch* HostHistory::launch_of(const GpuOp& op) {
  read_until(op.start + clock_skew);
  Launch* launch = processes_[op.process].launches.find(op.correlation);
  if (launch != nullptr) launch->claimed = true;
  return launch;
}

std::span<const StackSample> HostHistory::samples_around(ProcessId process, ThreadId id,
                                                         Interval time, bool needs_timed) {
  const ThreadHistory& thread = find_thread(process, id);
  const auto own = thread.samples.during(time);
  const Process& owner = processes_[process];
  const bool may_serve_main =
      owner.timed_samples && owner.main_thread != nullptr && owner.main_thread != &thread;
  const bool has_own =
      needs_timed ? std::ranges::count(own, 0U, &StackSample::correlation) > 0 : !own.empty();
  return !has_own && may_serve_main ? owner.main_thread->samples.during(time) : own;
}

const Track<RangeMark>& HostHistory::ranges_around(ProcessId process, ThreadId id, Interval time) {
  const Track<RangeMark>& own = find_thread(process, id).ranges;
  return own.empty() || own.during(time).empty() ? processes_[process].annotations : own;
}

ThreadHistory& HostHistory::look_up_thread(ProcessId process, ThreadId id) {
  Process& owner = processes_[process];
  ThreadHistory& thread = owner.threads[id];
  owner.recent_threads = {{{id, &thread}, owner.recent_threads[0]}};
  return thread;
}

bool HostHistory::find_unsampled(ProcessId process, Interval time) {
  Process& owner = processes_[process];
  if (owner.has_ranges) return false;
  const auto next =
      search_from_back(owner.sampled, [&](Interval near) { return near.end < time.start; });
  owner.unsampled = {next == owner.sampled.begin() ? -max_time : next[-1].end + 1,
                     next == owner.sampled.end() ? max_time : next->start - 1};
  return time.end <= owner.unsampled.end;
}

void HostHistory::read_context(Nanos until) {
  while (const Range* range = ranges_.next(until)) add(*range);
  while (const StackSample* sample = samples_.next(until)) add(*sample);
}

void HostHistory::add(const HostCall& call) {
  Process& process = processes_[call.process];
  ThreadHistory& thread = find_thread(call.process, call.thread);
  const bool releases =
      call.kind == CallKind::allocation && releases_memory(catalog_.names[call.name]);
  thread.calls.paint({call.start, call.end}, {call.kind, call.correlation, releases});
  if (call.correlation == 0) return;
  // CUPTI starts a call's clock after the callback in which its stack is taken.
  const StackSample& sample = thread.last_call_sample;
  const bool is_sampled = sample.correlation == call.correlation;
  if (!process.timed_samples) process.sample_weights.add(call, is_sampled);
  if (!can_launch(call.kind)) return;

  NameId range = 0;
  const auto* open = thread.ranges.empty() ? nullptr : thread.ranges.at(call.start);
  const NameId own_range = open != nullptr ? open->value.name : 0;
  if (!process.annotations.empty()) {
    if (open == nullptr || open->value.annotation == 0) open = process.annotations.at(call.start);
    if (open != nullptr) range = open->value.annotation;
  }
  process.launches.slot_for(call.correlation) = {.time = {call.start, call.end},
                                                 .correlation = call.correlation,
                                                 .thread = call.thread,
                                                 .range = range,
                                                 .innermost = own_range != 0 ? own_range : range,
                                                 .stack = is_sampled ? sample.stack : 0,
                                                 .step = process.steps,
                                                 .kind = call.kind,
                                                 .is_in_step = call.start <= process.step.end,
                                                 .from_main_thread = sample.main_thread};
}

[[gnu::flatten]] void HostHistory::add(const Range& range) {
  Process& process = processes_[range.process];
  process.has_ranges = true;
  process.unsampled = {0, -1};
  if (!step_names_.empty() && step_names_[range.name] && range.end > process.step.end) {
    ++process.steps;
    process.step = {std::min(process.step.start, range.start), range.end};
  }
  std::optional<Activity>& activity = name_activities_[range.name];
  if (!activity) activity = range_activity(catalog_.names[range.name], range.kind);
  paint_range(find_thread(range.process, range.thread).ranges, range, *activity);
  if (range.kind == RangeKind::annotation) {
    // What one thread waits for says nothing of the others, so only the name carries over.
    paint_range(process.annotations, range, Activity::other);
  }
}

void HostHistory::add(StackSample sample) {
  Process& process = processes_[sample.process];
  ThreadHistory& thread = find_thread(sample.process, sample.thread);
  if (sample.correlation == 0) {
    process.timed_samples = true;
    if (sample.main_thread) process.main_stack = sample.stack;
    if (!stack_activities_.empty())
      sample.stack = stack_to_blame(sample.stack, process.main_stack, stack_activities_);
  } else {
    thread.last_call_sample = sample;
    thread.calls.paint({sample.start, sample.end}, {CallKind::tracer});
    if (Launch* launch = process.launches.find(sample.correlation)) {
      launch->stack = sample.stack;
      launch->from_main_thread = sample.main_thread;
    }
  }
  if (sample.main_thread) process.main_thread = &thread;
  thread.samples.add(sample);
  const Nanos margin = process.timed_samples ? call_margin / 10 : call_margin;
  extend_list(process.sampled, {sample.start - margin, sample.end + margin});
  forget_oldest(process.sampled);
  process.unsampled = {0, -1};
}

}  // namespace gpuwhy

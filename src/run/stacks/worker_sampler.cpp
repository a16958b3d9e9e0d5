#include "run/stacks/worker_sampler.hpp"

#include <algorithm>

#include "monitor/host/process_stat.hpp"
#include "run/stacks/descendants.hpp"

namespace gpuwhy {
namespace {

constexpr Nanos worker_search_interval = second;
constexpr std::size_t max_workers = 256;

/// A long run has samples enough, and 50 a second take 2.4 MB an hour. But a hang's diagnosis needs
/// a recent one of each worker.
Nanos sample_interval(Nanos age, std::size_t workers) {
  constexpr Nanos shortest = 20 * millisecond;
  if (age < 60 * second) return shortest;
  return std::clamp(second / Nanos(workers), shortest, 100 * millisecond);
}

/// A forked worker still has the frames of its parent, in which it does not run.
void drop_inherited_frames(PythonStack& stack) {
  const auto entry = std::ranges::find_if(stack, [](const PythonFrame& frame) {
    return frame.code->name == "_bootstrap" && frame.code->file.ends_with("/process.py");
  });
  if (entry != stack.end()) stack.erase(entry + 1, stack.end());
}

WorkerState state_of(pid_t worker) {
  const char state = read_process_stat(worker).value_or(ProcessStat{}).state;
  if (state == 'D') return WorkerState::disk_wait;
  return state == 'R' ? WorkerState::running : WorkerState::sleeping;
}

}  // namespace

WorkerSampler::WorkerSampler(pid_t parent, const CPythonLayout& layout,
                             const wire::Interpreter& interpreter)
    : parent_{parent},
      layout_{layout},
      interpreter_{interpreter},
      thread_{[this](const std::stop_token& stop) { run(stop); }} {}

void WorkerSampler::leave_out(std::vector<pid_t> processes) {
  const std::lock_guard lock{mutex_};
  left_out_ = std::move(processes);
}

void WorkerSampler::run(const std::stop_token& stop) {
  const Nanos began = wire::now();
  Nanos next_search = 0;
  while (!stop.stop_requested()) {
    if (wire::now() >= next_search) {
      find_workers();
      next_search = wire::now() + random_interval(worker_search_interval);
    }
    if (!workers_.empty()) sample_next();
    const std::chrono::nanoseconds pause{
        workers_.empty() ? next_search - wire::now()
                         : random_interval(sample_interval(wire::now() - began, workers_.size()))};
    std::unique_lock lock{mutex_};
    stopped_.wait_for(lock, stop, pause, [] { return false; });
  }
}

void WorkerSampler::find_workers() {
  std::unique_lock lock{mutex_};
  const std::vector<pid_t> left_out = left_out_;
  lock.unlock();
  const std::vector<pid_t> found = descendants_of(parent_, left_out, max_workers);
  std::erase_if(workers_, [&](auto& each) { return std::ranges::count(found, each.first) == 0; });
  for (const pid_t pid : found) {
    if (workers_.contains(pid)) continue;
    const std::optional<Address> shift = shift_of_binary(parent_, interpreter_.code_type, pid);
    if (!shift) continue;
    wire::Interpreter moved = interpreter_;
    moved.runtime += *shift;
    moved.code_type += *shift;
    try {
      workers_.try_emplace(pid, pid, layout_, moved);
    } catch (const Unreadable&) {
      // It has ended, or is another user's.
    }
  }
}

void WorkerSampler::sample_next() {
  auto next = workers_.upper_bound(last_sampled_);
  if (next == workers_.end()) next = workers_.begin();
  const pid_t pid = last_sampled_ = next->first;
  PythonReader& reader = next->second.reader;
  try {
    const std::vector<PythonReader::ThreadState> threads = reader.threads();
    if (threads.empty()) return;
    const WorkerState state = state_of(pid);
    PythonStack stack = reader.sample(threads, threads.back().id);
    drop_inherited_frames(stack);
    samples_.add({.start = wire::now(), .pid = static_cast<std::uint32_t>(pid), .state = state},
                 std::move(stack));
  } catch (const Unreadable&) {
    // If it only began another program, the next search finds it again.
    workers_.erase(next);
  }
}

}  // namespace gpuwhy

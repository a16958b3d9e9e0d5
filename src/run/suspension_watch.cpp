#include "run/suspension_watch.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "monitor/host/process_stat.hpp"
#include "run/process_state.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy {
namespace {

/// What has held the calling thread up so far.
struct ThreadDelays {
  Nanos waiting_for_core = 0;
  long pages_from_disk = 0;
};

ThreadDelays read_thread_delays() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  const std::uint64_t waiting = read_core_wait("/proc/thread-self").value_or(0);
  return {static_cast<Nanos>(waiting), usage.ru_majflt};
}

}  // namespace

SuspensionWatch::SuspensionWatch(pid_t job, const Continuations& continuations)
    : job_{job}, continuations_{continuations} {
  finder_.add_look({wire::now()});
  try {
    thread_ = std::thread{[this] {
      try {
        run();
      } catch (const std::exception&) {
        // Out of memory. The job matters more than knowing of its suspensions.
      }
    }};
  } catch (const std::system_error&) {
    // The same, at the limit on processes.
  }
}

void SuspensionWatch::run() {
  ThreadDelays before = read_thread_delays();
  std::unique_lock lock{mutex_};
  for (bool is_last = false; !is_last;) {
    is_last = stopped_.wait_for(lock, std::chrono::nanoseconds{SuspensionFinder::look_period},
                                [this] { return is_stopping_; });
    const std::vector<pid_t> processes =
        cuda_processes_.empty() ? std::vector{job_} : cuda_processes_;
    lock.unlock();
    JobLook look{wire::now()};
    const ThreadDelays delays = read_thread_delays();
    // How long a page took is unknown, so it may explain any gap.
    look.held_up = delays.pages_from_disk != before.pages_from_disk
                       ? max_time
                       : delays.waiting_for_core - before.waiting_for_core;
    before = delays;
    look.is_suspended = std::ranges::all_of(processes, [](pid_t pid) { return is_suspended(pid); });
    lock.lock();
    finder_.add_look(look);
  }
}

void SuspensionWatch::stop() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock{mutex_};
    is_stopping_ = true;
  }
  stopped_.notify_all();
  thread_.join();
}

void SuspensionWatch::set_cuda_processes(std::vector<pid_t> processes) {
  const std::lock_guard lock{mutex_};
  cuda_processes_ = std::move(processes);
}

std::vector<pid_t> SuspensionWatch::cuda_processes() {
  const std::lock_guard lock{mutex_};
  return cuda_processes_;
}

void SuspensionWatch::add_sign_of_life(Nanos time) {
  const std::lock_guard lock{mutex_};
  if (thread_.joinable()) finder_.add_sign_of_life(time);
}

std::vector<Interval> SuspensionWatch::take(Nanos heard_until) {
  const std::lock_guard lock{mutex_};
  return finder_.take(heard_until, continuations_.of_run, continuations_.of_job);
}

}  // namespace gpuwhy

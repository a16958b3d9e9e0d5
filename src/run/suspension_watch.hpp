#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "run/supervisor.hpp"
#include "run/suspension_finder.hpp"

namespace gpuwhy {

/// Looks at the job for a SuspensionFinder. It has a thread of its own that never waits for the
/// recording's file, so that a slow disk leaves no gap between looks. Times are the wire's.
class SuspensionWatch {
 public:
  SuspensionWatch(pid_t job, const Continuations& continuations);
  ~SuspensionWatch() { stop(); }

  /// The job is suspended when all of these are. While there are none, when the command itself is.
  void set_cuda_processes(std::vector<pid_t> processes);
  std::vector<pid_t> cuda_processes();
  void add_sign_of_life(Nanos time);
  std::vector<Interval> take(Nanos heard_until);

  /// Looks for the last time.
  void stop();

 private:
  void run();

  const pid_t job_;
  const Continuations& continuations_;
  std::mutex mutex_;
  std::condition_variable stopped_;
  bool is_stopping_ = false;
  std::vector<pid_t> cuda_processes_;
  SuspensionFinder finder_;
  std::thread thread_;
};

}  // namespace gpuwhy

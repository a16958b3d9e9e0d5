#pragma once

#include <condition_variable>
#include <map>
#include <thread>

#include "model/worker_sample.hpp"
#include "run/stacks/sample_queue.hpp"

namespace gpuwhy {

/// Samples, by turns, the descendants of a process that run the same Python as it does.
class WorkerSampler {
 public:
  WorkerSampler(pid_t parent, const CPythonLayout& layout, const wire::Interpreter& interpreter);

  /// These have samplers of their own, for their descendants too.
  void leave_out(std::vector<pid_t> processes);

  /// Times are on the wire's clock.
  SampleQueue<WorkerSample>::Samples take_samples() { return samples_.take(); }

  /// Returns once the last sample can be taken.
  void stop() { thread_ = {}; }

 private:
  struct Worker {
    Worker(pid_t pid, const CPythonLayout& layout, const wire::Interpreter& interpreter)
        : memory{pid}, reader{memory, layout, interpreter} {}

    ProcessMemory memory;
    PythonReader reader;
  };

  void run(const std::stop_token& stop);
  void find_workers();
  void sample_next();

  pid_t parent_;
  const CPythonLayout& layout_;
  wire::Interpreter interpreter_;
  std::map<pid_t, Worker> workers_;
  pid_t last_sampled_ = 0;
  SampleQueue<WorkerSample> samples_;

  std::mutex mutex_;
  std::condition_variable_any stopped_;
  std::vector<pid_t> left_out_;
  std::jthread thread_;
};

}  // namespace gpuwhy

#pragma once

#include "run/stacks/python_frames.hpp"
#include "run/stacks/thread_sampler.hpp"
#include "run/stacks/worker_sampler.hpp"

namespace gpuwhy {

/// Records the stacks of one Python process and of its workers, or a note on why it cannot.
class PythonSampling {
 public:
  PythonSampling(RecordingWriter& writer, Nanos origin, pid_t pid, ProcessId id,
                 wire::SharedMemory& shared);

  /// Those of `traced` that are its children are not its workers.
  void write_samples(const std::vector<pid_t>& traced);

  /// Null unless the process can be read.
  wire::SamplingPage* readable_page() const { return threads_ ? &shared_.sampling : nullptr; }

  StackId intern(const PythonStack& stack) { return frames_.intern(stack); }

  /// Stops sampling, and writes the rest.
  void finish();

 private:
  bool start(pid_t pid);
  template <class Row>
  void write(std::vector<std::pair<Row, PythonStack>> samples);

  RecordingWriter& writer_;
  Nanos origin_;
  ProcessId id_;
  PythonFrames frames_;
  wire::SharedMemory& shared_;
  std::optional<ThreadSampler> threads_;
  std::optional<WorkerSampler> workers_;
};

}  // namespace gpuwhy

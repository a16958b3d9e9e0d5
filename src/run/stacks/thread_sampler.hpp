#pragma once

#include <set>
#include <thread>

#include "model/silence.hpp"
#include "run/stacks/module_reader.hpp"
#include "run/stacks/sample_queue.hpp"
#include "run/stacks/setting_reader.hpp"
#include "tracer/shared/shared_memory.hpp"

namespace gpuwhy {

/// Samples the Python threads of a traced process: by the clock, and in the calls that ask for it.
class ThreadSampler {
 public:
  /// Throws Unreadable if the process cannot be read.
  ThreadSampler(pid_t process, const CPythonLayout& layout, const wire::Interpreter& interpreter,
                wire::SharedMemory& shared);

  /// Times are on the wire's clock.
  SampleQueue<StackSample>::Samples take_samples() { return samples_.take(); }
  SampleQueue<Crash>::Samples take_crashes() { return crashes_.take(); }
  SampleQueue<SeenSetting>::Samples take_settings() { return settings_.take(); }

  /// The folders newly named by the variables that say where compilers write generated code.
  std::vector<std::string> take_cache_folders();

  /// Returns once the last sample can be taken.
  void stop() { thread_ = {}; }

 private:
  void run(const std::stop_token& stop);
  void tick(Nanos now);
  void sample_watched_threads(StackSample sample);
  void read_crash();
  void serve(std::uint32_t request);
  void read_settings(const PythonStack& stack, Nanos now);
  void look_for_cache_folders();

  wire::SharedMemory& shared_;
  wire::SamplingPage& page_ = shared_.sampling;
  ProcessMemory memory_;
  PythonReader reader_;
  ModuleReader modules_;
  SampleQueue<StackSample> samples_;
  SettingReader setting_reader_;
  SampleQueue<SeenSetting> settings_;
  SampleQueue<Crash> crashes_;

  std::uint32_t last_call_ = 0;
  Nanos last_in_cuda_ = 0;
  Nanos next_look_at_all_ = 0;
  Nanos last_tick_ = wire::now();
  Nanos rest_until_ = 0;
  /// The time between trace windows that no sample stands for yet: with CUDA calls, and without.
  Nanos unsampled_work_ = 0;
  Nanos unsampled_pause_ = 0;
  std::uint64_t code_count_at_last_look_ = 0;
  std::set<std::string> cache_folders_;

  std::mutex mutex_;
  std::vector<std::string> new_cache_folders_;
  std::jthread thread_;
};

}  // namespace gpuwhy

#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "run/memory/tensor_search.hpp"
#include "run/stacks/python_reader.hpp"

namespace gpuwhy {

/// Counts a PyTorch process's tensors on a thread of its own: now and then, when its GPU memory
/// has grown, and when it finds none.
class TensorWatch {
 public:
  /// `page` must outlive this.
  TensorWatch(pid_t process, wire::SamplingPage& page);
  ~TensorWatch();

  /// Takes each allocation and release, from one thread.
  void follow(const MemoryEvent& event);

  /// Times are on the wire's clock.
  std::vector<CountedTensors> take();

  /// Returns once the last count can be taken.
  void stop();

 private:
  void run(const std::stop_token& stop);
  void count(PythonReader& reader, const CPythonLayout& layout);

  pid_t process_;
  wire::SamplingPage& page_;
  ProcessMemory memory_;
  std::uint64_t held_bytes_ = 0;
  std::uint64_t last_level_ = 0;  ///< At which it was last found to have grown.
  std::atomic<bool> has_grown_ = false;
  std::mutex mutex_;
  std::vector<CountedTensors> counted_;
  std::jthread thread_;
};

}  // namespace gpuwhy

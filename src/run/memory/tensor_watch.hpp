#pragma once

#include <mutex>
#include <thread>

#include "run/memory/tensor_search.hpp"
#include "run/stacks/python_reader.hpp"

namespace gpuwhy {

/// Counts a PyTorch process's tensors on a thread of its own: now and then, and when the process
/// finds no GPU memory.
class TensorWatch {
 public:
  /// `page` must outlive this.
  TensorWatch(pid_t process, wire::SamplingPage& page);
  ~TensorWatch();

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
  std::mutex mutex_;
  std::vector<CountedTensors> counted_;
  std::jthread thread_;
};

}  // namespace gpuwhy

#pragma once

#include <mutex>

#include "tracer/shared/shared_memory.hpp"

namespace gpuwhy {

/// Tells `run` which Python threads to sample, and when. Never destroyed.
class PythonLink {
 public:
  /// Null where this process runs no Python.
  static PythonLink* open(wire::SharedMemory& shared);

  /// Waits briefly, so that the first launches are not missed.
  void wait_for_verdict();
  bool is_sampled() const { return page_.verdict == wire::SamplingPage::readable; }

  /// Adds the calling thread to those that are sampled.
  void watch_this_thread();

  /// Holds the calling thread while its stack is read for this CUDA call. Returns whether it was.
  bool sample_call(Correlation correlation, Nanos longest_hold, bool has_failed);

  /// Holds the calling thread while the process's tensors are counted, if `run` counts them.
  void wait_for_tensor_count();

  void mark_call(Correlation correlation, bool is_inside) {
    page_.last_call.store(correlation << 1 | (is_inside ? 1 : 0), std::memory_order_relaxed);
  }
  bool is_in_call() const { return shared_.last_call() % 2 == 1; }
  void set_between_windows(bool is_between) { page_.is_between_windows = is_between ? 1 : 0; }

 private:
  explicit PythonLink(wire::SharedMemory& shared) : shared_{shared} {}

  wire::SharedMemory& shared_;
  wire::SamplingPage& page_ = shared_.sampling;
  std::atomic<std::size_t> watched_count_ = 0;
  std::mutex asking_;
};

}  // namespace gpuwhy

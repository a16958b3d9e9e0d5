#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "tracer/failures/launch_ring.hpp"

namespace gpuwhy {

/// The streams that may still run work of which CUPTI has no record. Thread-safe.
class UntracedStreams {
 public:
  void add(LaunchRing::Stream stream);

  /// The stream is idle, or has later work with a record. A key of 0 stands for all of a context.
  void remove(LaunchRing::Stream stream);

  bool is_empty() const { return is_empty_; }

 private:
  std::atomic<bool> is_empty_ = true;
  std::atomic<std::uint64_t> removals_ = 1;

  std::mutex mutex_;
  std::vector<LaunchRing::Stream> streams_;
};

}  // namespace gpuwhy

#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "tracer/failures/launch_ring.hpp"

namespace gpuwhy {

/// The streams that may still run work of which CUPTI has no record. Thread-safe.
class UntracedStreams {
 public:
  /// What one thread added last. It spares most launches the lock.
  using LastAdded = std::pair<std::uintptr_t, std::uint64_t>;

  void add(LaunchRing::Stream stream, LastAdded& last);

  /// Streams that are added from now on are later than the result.
  std::uint64_t mark() { return is_empty_ ? 0 : marks_++; }

  /// What the stream had at a mark is done, or has later work with a record behind it. A key of 0
  /// stands for all of a context.
  void remove(LaunchRing::Stream stream, std::uint64_t mark);

  bool is_empty() const { return is_empty_; }

 private:
  [[gnu::cold, gnu::noinline]] void add_new(LaunchRing::Stream stream);

  std::atomic<bool> is_empty_ = true;
  std::atomic<std::uint64_t> marks_ = 1;

  std::mutex mutex_;
  /// Each with the first mark that comes after its last work.
  std::vector<std::pair<LaunchRing::Stream, std::uint64_t>> streams_;
};

}  // namespace gpuwhy

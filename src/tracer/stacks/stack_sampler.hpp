#pragma once

#include <array>
#include <atomic>

#include "tracer/stacks/python_link.hpp"
#include "tracer/stacks/stack_log.hpp"

namespace gpuwhy {

/// Chooses the CUDA calls in which a stack is sampled. It unwinds native ones itself, and has `run`
/// read those of Python.
class StackSampler {
 public:
  /// `python` is null in a process without it.
  explicit StackSampler(PythonLink* python) : python_{python} {}

  /// Call it once, from the thread that starts CUDA.
  void start();
  bool is_python() const { return python_ != nullptr; }

  /// The calling thread enters a CUDA call. `what` tells kernels, or else functions, apart.
  void on_call(CallKind kind, std::uintptr_t what, Correlation correlation);
  void on_return(Correlation correlation) {
    if (python_ != nullptr) python_->mark_call(correlation, false);
  }

  /// Samples ever fewer of the calls that are alike in `what`, from within one.
  void sample_some(std::uintptr_t what, Correlation correlation, std::uint64_t rate = 2);

  void send(Channel& channel) { log_.send(channel); }
  void pause(bool paused);
  void stop() { stopped_ = true; }

 private:
  struct Tally {
    std::atomic<std::uint32_t> calls = 0;
    std::atomic<bool> sampled = false;
  };

  bool wants(CallKind kind) const;
  void sample_native(Nanos began, Correlation correlation);

  StackLog log_;
  PythonLink* python_;
  std::array<Tally, 4096> tallies_;
  /// Sampling has used up its share of the time until then.
  std::atomic<Nanos> paid_until_ = 0;
  std::atomic<bool> paused_ = false;
  std::atomic<bool> stopped_ = false;
};

}  // namespace gpuwhy

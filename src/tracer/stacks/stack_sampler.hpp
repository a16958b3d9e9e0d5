#pragma once

#include <array>
#include <atomic>

#include "tracer/stacks/launch_contexts.hpp"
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
  void on_call(CallKind kind, std::uintptr_t what, std::uint64_t grid, Correlation correlation);
  void mark_call(Correlation correlation, bool is_inside) {
    if (python_ != nullptr) python_->mark_call(correlation, is_inside);
  }

  /// Whether the launches of that kernel or graph need no sample between trace windows any more.
  bool skips(std::uintptr_t what) { return tally_of(what).is_settled(); }

  /// Samples ever fewer of the calls that are alike in `what`, from within one.
  void sample_some(std::uintptr_t what, Correlation correlation, std::uint64_t rate = 2);

  /// Samples a call that allocates GPU memory, or one that has just failed. Each kind has time of
  /// its own for that, also between trace windows.
  void sample_allocation(Correlation correlation) { sample(correlation, allocation_budget_); }
  void sample_failure(Correlation correlation) { sample(correlation, failure_budget_); }

  void wait_for_tensor_count() {
    if (python_ != nullptr) python_->wait_for_tensor_count();
  }

  /// Whether that is the calling thread's last call with a sample.
  static bool has_sampled(Correlation correlation);

  void send(Channel& channel) { log_.send(channel); }
  void pause(bool paused);
  void stop() { stopped_ = true; }

 private:
  struct Tally {
    std::atomic<std::uint32_t> calls = 0;
    std::atomic<bool> sampled = false;

    /// Trying costs each launch something, so it ends even where no sample can be had.
    bool is_settled() const { return sampled || calls >= 8; }
  };

  /// Calls are held for at most one part in `time_per_hold` of the time, after a first `credit`.
  struct Budget {
    Nanos time_per_hold;
    Nanos credit;
    Nanos longest_hold;
    std::atomic<Nanos> paid_until = -max_time;
  };

  bool wants(CallKind kind) const;
  Tally& tally_of(std::uintptr_t what);
  /// Returns whether the call's context is new, even if there was no time for it.
  bool sample_new_context(CallKind kind, std::uintptr_t what, std::uint64_t grid,
                          Correlation correlation);
  /// `reserve` applies once a call of that tally has a sample.
  bool sample_tallied(Tally& tally, Correlation correlation, Nanos reserve);
  /// Leaves `reserve` of the credit for calls that matter more.
  bool sample(Correlation correlation, Budget& budget, Nanos reserve = 0);
  void sample_native(Nanos began, Correlation correlation);

  StackLog log_;
  PythonLink* python_;
  std::array<Tally, 4096> tallies_;
  LaunchContexts contexts_;
  std::atomic<Nanos> rest_until_ = 0;
  Budget repeat_budget_{200, 25 * millisecond, millisecond};
  /// A kernel's first launch may be its only one, so it waits for `run` to get a core.
  Budget first_budget_{1000, 100 * millisecond, 25 * millisecond};
  /// A large model is loaded with about a thousand allocations.
  Budget allocation_budget_{1000, 100 * millisecond, 25 * millisecond};
  Budget failure_budget_{1000, 300 * millisecond, 100 * millisecond};
  std::atomic<bool> paused_ = false;
  std::atomic<bool> stopped_ = false;
};

}  // namespace gpuwhy

#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "model/samples.hpp"
#include "monitor/sampling_plan.hpp"

namespace gpuwhy {

/// Starts NVML and samples each GPU on a thread of its own, since a driver call may never return.
/// No member calls the driver, and a thread that is stuck in it is neither joined nor replaced.
class GpuSampler {
 public:
  /// Called on the sampling threads, one call at a time, and never after stop() has returned.
  struct Listener {
    std::function<void(const DriverState&)> on_driver;
    std::function<void(const GpuSample&)> on_sample;
  };

  explicit GpuSampler(const SamplingPlan& plan, Listener listener = {});
  GpuSampler(const GpuSampler&) = delete;
  GpuSampler& operator=(const GpuSampler&) = delete;
  ~GpuSampler();

  /// The latest samples. A GPU that has given none yet, or is overdue, is `unresponsive`.
  GpuSnapshot snapshot() const;

  /// Waits for each GPU's first sample, or until the plan's timeout has run out.
  void wait_for_first_samples() const;

  /// Asks each GPU for a full sample now. Waits likewise, but at most `limit`, and says whether
  /// the wait ended before that.
  bool refresh(std::chrono::milliseconds limit = std::chrono::hours{1});

  /// Ends sampling, and waits at most `grace` for the threads to leave the driver.
  void stop(std::chrono::milliseconds grace);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// What to tell the user about a GPU that is not `ok`, with the remedy.
std::string describe_trouble(const GpuSample& gpu);

}  // namespace gpuwhy

#pragma once

#include "tracer/channel.hpp"
#include "tracer/hooks/driver_hooks.hpp"
#include "tracer/stacks/stack_sampler.hpp"
#include "tracer/windows/launch_rhythm.hpp"

namespace gpuwhy {

/// Stands in for the tracer where CUPTI cannot be had: it times steps, shows pauses and has stacks
/// sampled, from the driver's hooks alone. It is never destroyed.
class LaunchWatch final : public DriverListener {
 public:
  /// `progress` says why there is no trace. Does nothing if the driver cannot be patched.
  static void start(Channel& channel, PythonLink* python, wire::LaunchTotals& totals,
                    const wire::Progress& progress);

  bool enter(const HookedCall& call) noexcept override;
  void leave(const HookedCall& call) noexcept override;

 private:
  LaunchWatch(Channel& channel, PythonLink* python, wire::LaunchTotals& totals,
              const wire::Progress& progress)
      : channel_{channel}, stacks_{python}, rhythm_{totals}, progress_{progress} {}

  void send();

  Channel& channel_;
  StackSampler stacks_;
  LaunchRhythm rhythm_;
  std::atomic<Correlation> last_call_ = 0;
  std::atomic<int> threads_in_cuda_ = 0;

  std::mutex sending_;
  wire::Progress progress_;
};

}  // namespace gpuwhy

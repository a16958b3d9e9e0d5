#pragma once

#include <mutex>
#include <optional>

#include "gpuwhy/metrics_options.hpp"
#include "monitor/gpu/gpu_sampler.hpp"
#include "monitor/host/host_reader.hpp"
#include "top/command_lines.hpp"
#include "top/findings.hpp"

namespace gpuwhy::top {

/// How the commands that keep running sample the GPUs, but for the interval.
SamplingPlan lasting_plan();

/// A frame without a past, for a process that then exits.
Frame single_frame(MachineSample machine);

/// Samples the machine in the background, and never waits for the driver.
class Watch {
 public:
  Watch(const MetricsOptions& options, FindingLookup lookup);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  /// Brings the frame up to date, and says whether it has changed.
  bool update();

  const Frame& frame() const { return frame_; }

 private:
  void note(const GpuSample& sample);

  std::chrono::milliseconds interval_;
  Frame frame_;
  CommandLines command_lines_;
  Findings findings_;
  std::optional<HostReader> host_;
  SampleClock::time_point host_due_;
  bool asked_early_ = false;

  std::mutex mutex_;  ///< Guards the next three.
  Histories histories_;
  std::optional<SampleClock::time_point> first_sample_at_;
  bool has_news_ = true;

  std::optional<GpuSampler> gpus_;
};

}  // namespace gpuwhy::top

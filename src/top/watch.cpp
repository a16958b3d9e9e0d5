#include "top/watch.hpp"

#include <utility>

#include "monitor/sampling_thread.hpp"
#include "support/host.hpp"

namespace gpuwhy::top {
namespace {

using namespace std::chrono_literals;

/// What needs two samples is shown after this long, however long the interval is.
constexpr std::chrono::milliseconds first_window = 250ms;

}  // namespace

SamplingPlan lasting_plan() {
  return {.workloads = true,
          .activity = true,
          .details_interval = 5s,
          .timeout = 3s,
          .retry_interval = 3s,
          .restart = true,
          .shut_down = false};
}

Frame single_frame(MachineSample machine) {
  Frame frame{.machine = std::move(machine), .host_name = host_name(), .clock = local_time("%T")};
  frame.commands = CommandLines{}.update(frame.machine.devices, 500ms);
  return frame;
}

Watch::Watch(const MetricsOptions& options, FindingLookup lookup)
    : interval_(options.metrics_interval_ms),
      frame_{.interval = interval_, .host_name = host_name()},
      findings_{std::move(lookup)},
      host_due_{SampleClock::now() + first_window} {
  frame_.machine.devices.driver.problem = "GPU metrics are switched off.";
  if (options.samples_cpu()) frame_.machine.host = host_.emplace().read();
  if (!options.samples_gpus()) return;
  SamplingPlan plan = lasting_plan();
  plan.interval = interval_;
  plan.xids = true;
  plan.process_utilization = true;
  plan.process_window = shortest_process_window;
  gpus_.emplace(
      plan, GpuSampler::Listener{.on_sample = [this](const GpuSample& sample) { note(sample); }});
}

Watch::~Watch() {
  if (gpus_) gpus_->stop(200ms);
}

void Watch::note(const GpuSample& sample) {
  const std::lock_guard lock{mutex_};
  histories_.try_emplace(sample.identity.index, interval_).first->second.add(sample);
  if (!first_sample_at_) first_sample_at_ = SampleClock::now();
  has_news_ = true;
}

bool Watch::update() {
  const SampleClock::time_point now = SampleClock::now();
  const std::string clock = local_time("%T");
  bool changed = std::exchange(frame_.clock, clock) != clock;
  if (host_ && now >= host_due_) {
    frame_.machine.host = host_->read();
    // The kernel counts CPU time in hundredths of a second, too coarsely for a shorter window.
    host_due_ = next_due(host_due_, std::max(interval_, first_window), now);
    changed = true;
  }
  if (!gpus_) return changed;

  std::unique_lock lock{mutex_};
  if (std::exchange(has_news_, false)) {
    frame_.histories = histories_;
    changed = true;
  }
  const bool window_is_over = first_sample_at_ && now - *first_sample_at_ >= first_window;
  lock.unlock();
  if (window_is_over && !std::exchange(asked_early_, true) && interval_ > 2 * first_window) {
    gpus_->refresh(0ms);
  }
  if (changed) {
    frame_.machine.devices = gpus_->snapshot();
    frame_.commands = command_lines_.update(frame_.machine.devices, 10ms);
    frame_.findings = findings_.update(frame_.machine.devices);
  }
  return changed;
}

}  // namespace gpuwhy::top

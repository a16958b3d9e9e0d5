#include "top/findings.hpp"

#include <system_error>

#include "support/blocked_signals.hpp"
#include "support/text.hpp"

namespace gpuwhy::top {

FindingsByProcess Findings::look_up(const GpuSnapshot& devices) {
  FindingsByProcess findings;
  for (const GpuSample& gpu : devices.gpus) {
    if (!gpu.processes) continue;
    for (const GpuProcess& process : *gpu.processes) {
      const PidAndStart key{process.pid, process.start_ticks};
      if (is_wanted_ && process.owner != ProcessOwner::unresolved && !findings.contains(key))
        findings[key] = printable(lookup_(process.pid));
    }
  }
  return findings;
}

const FindingsByProcess& Findings::update(const GpuSnapshot& devices) {
  using namespace std::chrono_literals;
  if (pending_.valid() && pending_.wait_for(0s) == std::future_status::ready)
    known_ = pending_.get();
  if (pending_.valid() || SampleClock::now() < due_) return known_;
  due_ = SampleClock::now() + 2s;
  try {
    const AllSignalsBlocked blocked;
    pending_ = std::async(std::launch::async, [this, devices] { return look_up(devices); });
  } catch (const std::system_error&) {
    // No thread could be had. The next turn tries again.
  }
  return known_;
}

}  // namespace gpuwhy::top

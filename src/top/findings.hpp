#pragma once

#include <atomic>
#include <functional>
#include <future>

#include "top/frame.hpp"

namespace gpuwhy::top {

/// What to show beside a process, or nothing. It may be slow, and is never called twice at once.
using FindingLookup = std::function<std::string(std::int64_t pid)>;

/// Looks the findings of the GPUs' processes up, on another thread.
class Findings {
 public:
  explicit Findings(FindingLookup lookup) : lookup_{std::move(lookup)} {}
  ~Findings() { is_wanted_ = false; }

  /// Waits for all of them.
  FindingsByProcess look_up(const GpuSnapshot& devices);

  /// Those known so far. Never waits.
  const FindingsByProcess& update(const GpuSnapshot& devices);

 private:
  FindingLookup lookup_;
  FindingsByProcess known_;
  SampleClock::time_point due_;
  std::atomic<bool> is_wanted_ = true;
  std::future<FindingsByProcess> pending_;  ///< Last, since its end waits for the thread.
};

}  // namespace gpuwhy::top

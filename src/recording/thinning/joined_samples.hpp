#pragma once

#include <algorithm>
#include <map>
#include <utility>

#include "model/events.hpp"

namespace gpuwhy::recording {

/// Lets one of a thread's samples stand for about `interval` of them, so that shares of time stay.
class SampleJoiner {
 public:
  explicit SampleJoiner(Nanos interval) : interval_{std::min(interval, longest_interval)} {}

  /// Samples come in order. One that is kept gets the weight of those dropped before it.
  bool keeps(StackSample& sample) {
    Thread& thread = threads_[{sample.process, sample.thread}];
    const Nanos since = sample.end - std::exchange(thread.last, sample.end);
    thread.dropped += sample.weight_us > 0                     ? sample.weight_us * microsecond
                      : since <= StackSample::longest_interval ? std::max<Nanos>(0, since)
                                                               : 0;
    // A fixed interval could lock onto the job's step. The golden ratio spreads it evenly.
    constexpr std::uint32_t golden_step = 0x9E3779B9;
    if (double(thread.dropped) < double(interval_) * (0.5 + thread.phase * 0x1p-32)) return false;
    thread.phase += golden_step;
    sample.in_pause |= sample.weight_us == 0;
    sample.weight_us =
        std::uint32_t(std::min<Nanos>(std::exchange(thread.dropped, 0) / microsecond, UINT32_MAX));
    return true;
  }

 private:
  /// Keeps a weight within its 32 bits.
  static constexpr Nanos longest_interval = 1024 * second;

  struct Thread {
    Nanos last = 0;
    Nanos dropped = 0;
    std::uint32_t phase = 0;
  };

  Nanos interval_;
  std::map<std::pair<ProcessId, ThreadId>, Thread> threads_;
};

}  // namespace gpuwhy::recording

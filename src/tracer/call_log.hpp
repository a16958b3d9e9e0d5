#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "tracer/cupti/traced_calls.hpp"

namespace gpuwhy {

/// Times the traced calls inside trace windows. CUPTI's own records of calls cost more, and it
/// makes none once it has been finalized. Thread-safe.
class CallLog {
 public:
  struct TimedCall {
    HostCall row;  ///< Without its name.
    const TracedCalls::Call* function;
  };
  struct Harvest {
    std::vector<TimedCall> calls;
    std::optional<Hole> lost;
  };

  /// The calling thread enters or leaves its outermost call.
  static void enter();
  void leave(const TracedCalls::Call& function, Correlation correlation);

  Harvest harvest();

 private:
  std::mutex mutex_;
  Harvest kept_;
};

}  // namespace gpuwhy

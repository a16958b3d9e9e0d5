#pragma once

#include <map>

#include "model/event_source.hpp"
#include "model/place.hpp"

namespace gpuwhy {

/// The user's line and the function inside it or, without such a line, the innermost frame.
Place place_of_stack(StackId stack, const Catalog& catalog);

/// Finds the stacks that were sampled inside chosen CUDA calls.
class CallStacks {
 public:
  /// `time` lies within the call.
  void want(ProcessId process, Correlation call, Nanos time);
  void read(const EventSource& source);

  /// 0 for a call without a sample.
  StackId of(ProcessId process, Correlation call) const;

 private:
  std::map<std::pair<ProcessId, Correlation>, StackId> stacks_;
  Interval time_{max_time, -max_time};
};

}  // namespace gpuwhy

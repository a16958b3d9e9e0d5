#pragma once

#include <unordered_map>

#include "model/event_source.hpp"

namespace gpuwhy {

/// The code behind a launch. In a backward pass it is that of the forward pass, where known.
struct LaunchCode {
  ThreadId thread = 0;
  StackId stack = 0;  ///< In a recording, only if the launch was sampled.
  NameId annotation = 0;
  NameId operation = 0;
  bool is_backward = false;
  /// In a recording: the forward operator's first launch, whose stack is this one's.
  Correlation forward_launch = 0;
  /// These three: of the matrix operator around it, whose launches all have its first.
  Correlation matrix_launch = 0;
  NameId matrix_operator = 0;
  NameId matrix_inputs = 0;
};

inline std::uint64_t launch_key(ProcessId process, Correlation correlation) {
  return std::uint64_t{process} << 32 | correlation;
}
using LaunchCodes = std::unordered_map<std::uint64_t, LaunchCode>;

/// Fills in those of `codes` that were launched within `time`.
void read_launch_codes(const EventSource& source, Interval time, LaunchCodes& codes);

}  // namespace gpuwhy

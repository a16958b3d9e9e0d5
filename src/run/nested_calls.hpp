#pragma once

#include <unordered_map>
#include <vector>

#include "model/events.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy {

/// Drops the driver calls that a recorded runtime call made, so that no call counts twice. They
/// share its correlation id and end just before it, so each waits for its thread's next call.
class NestedCallFilter {
 public:
  /// Appends to `kept` the calls that are now known to stand alone.
  void add(const HostCall& call, wire::CallSource source, std::vector<HostCall>& kept);

  /// The waiting calls that ended before `time`.
  std::vector<HostCall> release(Nanos time);

 private:
  std::unordered_map<ThreadId, std::vector<HostCall>> waiting_;
};

}  // namespace gpuwhy

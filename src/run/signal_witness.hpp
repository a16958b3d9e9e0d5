#pragma once

#include <sys/types.h>

#include <optional>

#include "support/file_descriptor.hpp"

namespace gpuwhy {

/// An idle process in our process group. A signal does not say whether it was sent to one process
/// or to its group, but only one that went to the group reaches the witness too.
class SignalWitness {
 public:
  /// Make it before any thread, and with the signals blocked.
  SignalWitness();
  ~SignalWitness();

  /// Whether the witness has had `signal` since it was last asked. Nothing if it cannot answer.
  std::optional<bool> also_received(int signal);

  /// Call it now and then while no signal is pending. One that only the witness got, as from
  /// `pkill -P`, would else pass a later one off as the group's.
  void forget_unasked();

 private:
  FileDescriptor socket_;
  pid_t pid_ = -1;
};

}  // namespace gpuwhy

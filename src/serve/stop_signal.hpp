#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>

#include "gpuwhy/error.hpp"
#include "model/samples.hpp"
#include "support/file_descriptor.hpp"
#include "support/files.hpp"

namespace gpuwhy {

/// Tells a thread to end, even while it waits for a socket.
class StopSignal {
 public:
  StopSignal() : event_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)} {
    if (!event_) throw Error{"cannot make an eventfd: " + error_text(errno)};
  }

  void raise() const { ::eventfd_write(event_.get(), 1); }
  int descriptor() const { return event_.get(); }

  /// Waits until `deadline`, or until `socket` has one of its events. False once raised.
  bool wait(SampleClock::time_point deadline, pollfd socket = {-1, 0, 0}) const {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - SampleClock::now());
    std::array<pollfd, 2> watched{{{event_.get(), POLLIN, 0}, socket}};
    ::poll(watched.data(), watched.size(), std::max(0, static_cast<int>(left.count())));
    return watched[0].revents == 0;
  }

 private:
  FileDescriptor event_;
};

}  // namespace gpuwhy

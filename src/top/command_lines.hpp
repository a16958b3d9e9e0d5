#pragma once

#include <chrono>
#include <future>

#include "top/frame.hpp"

namespace gpuwhy::top {

/// Reads the command lines of GPU processes on a thread of its own: that read waits for as long as
/// a process that is stuck in the driver holds the lock on its memory.
class CommandLines {
 public:
  /// Those known so far, after waiting at most `timeout` for new ones.
  const CommandsByProcess& update(const GpuSnapshot& devices, std::chrono::milliseconds timeout);

 private:
  CommandsByProcess known_;
  std::future<CommandsByProcess> pending_;
};

}  // namespace gpuwhy::top

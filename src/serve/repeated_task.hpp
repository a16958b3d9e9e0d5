#pragma once

#include <chrono>
#include <functional>
#include <thread>

#include "serve/stop_signal.hpp"

namespace gpuwhy {

/// Does some work at once, and again after each pause, on a thread of its own.
class RepeatedTask {
 public:
  /// Returns the pause before its next turn.
  using Work = std::function<std::chrono::milliseconds(const StopSignal&)>;

  explicit RepeatedTask(Work work);
  ~RepeatedTask();

 private:
  StopSignal stop_;
  std::thread thread_;
};

}  // namespace gpuwhy

#pragma once

#include <atomic>
#include <chrono>

namespace gpuwhy {

/// Knows whether any thread is inside a traced call, and can keep all out for a moment. CUPTI
/// crashes if kernel records are switched under a thread that is launching.
class CallGate {
 public:
  /// Waits while the gate is closed. Calls may nest: true for the outermost.
  bool enter();

  void leave();

  static bool in_outermost_call();
  int threads_inside() const { return inside_; }

  /// Keeps threads out, and waits for those inside. If they stay too long, opens again and returns
  /// false: they may be waiting for work that a thread at the gate has yet to launch.
  /// For one thread at a time, which must be outside.
  bool close(std::chrono::nanoseconds patience);
  void open() { closed_ = false; }

 private:
  std::atomic<int> inside_ = 0;
  std::atomic<bool> closed_ = false;
};

}  // namespace gpuwhy

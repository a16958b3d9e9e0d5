#pragma once

#include <atomic>
#include <chrono>
#include <functional>

namespace gpuwhy {

/// Knows whether any thread is inside a traced call, and can keep all out for a moment. CUPTI
/// crashes if kernel records are switched under a thread that is launching.
class CallGate {
 public:
  /// Waits while the gate is closed. Calls may nest: true for the outermost.
  bool enter();
  void leave();

  /// The same for a thread that is about to make a call, which is no level of nesting.
  /// False, with nothing held, if it `gives_up` waiting.
  bool hold(const std::function<bool()>& gives_up = {});
  void release();

  static bool in_call();
  static bool in_outermost_call();
  /// Whether the calling thread has closed the gate. It is never held up itself.
  static bool is_closer();
  int threads_inside() const { return inside_; }

  /// Keeps other threads out, and waits for those inside. If they stay too long, opens again and
  /// returns false: they may be waiting for work that a thread at the gate has yet to launch.
  /// For one thread at a time.
  bool close(std::chrono::nanoseconds timeout);
  void open();

 private:
  std::atomic<int> inside_ = 0;
  std::atomic<bool> closed_ = false;
};

}  // namespace gpuwhy

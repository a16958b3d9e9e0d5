#pragma once

#include <functional>

namespace gpuwhy {

/// Takes CUPTI out of the process between trace windows, which ends its fixed cost. It changes
/// only while no other thread is inside a traced call.
class Attachment {
 public:
  enum class Outcome { detached, busy, unknown };

  virtual ~Attachment() = default;

  /// False while a graph is being captured.
  virtual bool can_change() const = 0;

  /// False if the job has left the GPU too little memory for CUPTI.
  virtual bool has_room() const = 0;

  /// Attaching waits for the work in flight, which may wait for this thread: NCCL starts its
  /// transfers only once the launch has returned.
  virtual bool has_work_in_flight() = 0;

  /// Subscribes anew, with the rare records on and those of work off.
  virtual bool attach_again() = 0;

  /// If no work is in flight: collects the records, calls `before`, and finalizes CUPTI.
  virtual Outcome detach_if_idle(const std::function<void()>& before) = 0;
};

}  // namespace gpuwhy

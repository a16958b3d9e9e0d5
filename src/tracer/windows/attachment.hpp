#pragma once

#include <functional>

namespace gpuwhy {

/// Takes CUPTI out of the process between trace windows, which ends its fixed cost. All but
/// `can_change` are called while no other thread is inside a traced call.
class Attachment {
 public:
  virtual ~Attachment() = default;

  /// False while a graph is being captured.
  virtual bool can_change() const = 0;

  /// Subscribes anew, with no records on.
  virtual bool attach_again() = 0;

  /// If no work is in flight: collects the records, calls `before`, and finalizes CUPTI.
  /// False if it cannot find out just now.
  virtual bool detach_if_idle(const std::function<void()>& before) = 0;
};

}  // namespace gpuwhy

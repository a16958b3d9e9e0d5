#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace gpuwhy {

/// A line on standard error that says how far slow work is. It appears after a second, only on a
/// terminal, and is erased with this object.
class ProgressLine {
 public:
  ProgressLine();
  ~ProgressLine();

  /// Whether the line can ever appear.
  bool is_wanted() const { return painter_.joinable(); }

  /// Shown as "`subject`: `state`". The subject gives way where the terminal is narrow.
  void set(std::string subject, std::string state);

 private:
  void paint_until_done();

  std::mutex mutex_;
  std::condition_variable ended_;
  bool is_done_ = false;
  std::string subject_;
  std::string state_;
  std::thread painter_;
};

}  // namespace gpuwhy

#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <functional>
#include <map>
#include <optional>
#include <thread>

#include "model/events.hpp"

namespace gpuwhy {

/// Asks, while the job is silent for too long, whether it hangs, and ends it if so asked.
class HangWatch {
 public:
  /// `overdue_since` gives the start of such a silence, or 0. `hangs` is asked every few seconds,
  /// until it says yes. Both are called on a thread of this object's.
  HangWatch(std::function<Nanos()> overdue_since, std::function<bool()> hangs,
            std::optional<pid_t> job_to_end);

  /// Kills what is left of a job that it has begun to end.
  ~HangWatch();

 private:
  void run(const std::stop_token& stop);
  /// False once it is to stop.
  bool sleep(const std::stop_token& stop, Nanos time);
  /// False if none is left.
  bool signal_members(int signal) const;

  std::function<Nanos()> overdue_since_;
  std::function<bool()> hangs_;
  std::optional<pid_t> job_to_end_;
  std::map<pid_t, std::uint64_t> members_;  ///< With their start times, since pids are reused.
  Nanos kill_at_ = 0;
  std::mutex mutex_;
  std::condition_variable_any stopped_;
  std::jthread thread_;
};

}  // namespace gpuwhy

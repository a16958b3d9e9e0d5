#pragma once

#include <atomic>
#include <csignal>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "run/job_status.hpp"
#include "support/file_descriptor.hpp"

namespace gpuwhy {

/// What signals do to `run` once its job has ended. SIGHUP, SIGINT and SIGTERM cut short the
/// report, or the wait for a pipe that nobody reads. `run` then says so, and ends as the job did.
class Interruption {
 public:
  /// `say` must not block. Signals that we inherited as ignored or in `blocked` do nothing.
  Interruption(const sigset_t& blocked, std::function<void(const std::string&)> say);

  /// Hears of a signal that was meant for the job.
  void note(int signal);

  /// Takes signals from a signalfd until `stop`. For one thread, which also calls `note`.
  void watch(int signals, const JobStatus& status);
  void stop();

  /// The file that is being written.
  void begin_recording(const std::string& path, int descriptor);

  /// From now on nothing is worth waiting for. `message` is what an interruption says.
  void begin_report(std::string message);

 private:
  bool is_heeded(int signal) const;
  bool is_pipe_full() const;
  [[noreturn]] void end(const std::string& message, const JobStatus& status) const;

  const sigset_t blocked_;
  const std::function<void(const std::string&)> say_;
  const FileDescriptor wake_;
  std::atomic<bool> is_stopped_ = false;
  bool was_asked_to_end_ = false;

  std::mutex mutex_;
  std::string pipe_name_;
  FileDescriptor pipe_;
  std::optional<std::string> report_message_;
};

}  // namespace gpuwhy

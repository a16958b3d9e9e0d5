#pragma once

#include <sys/signalfd.h>
#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "gpuwhy/error.hpp"
#include "run/signal_witness.hpp"
#include "support/file_descriptor.hpp"

namespace gpuwhy {

/// The command could not be executed.
class StartError : public Error {
 public:
  StartError(const std::string& message, int status) : Error{message}, status_{status} {}

  /// 126 or 127, as in `env`.
  int status() const { return status_; }

 private:
  int status_;
};

struct JobStatus {
  int exit_code = 0;  ///< 128 + `signal` for a job that a signal ended.
  std::optional<int> signal;
};

/// Runs the job so that it and its parent see the signals they would see without us in between.
/// Make it before any thread, since it blocks signals for the whole process.
class Supervisor {
 public:
  Supervisor();

  /// Throws StartError if the command cannot be executed.
  pid_t start(const std::vector<std::string>& command, const std::vector<std::string>& environment);

  /// Relays signals and reaps orphans until the job has ended.
  JobStatus wait();

  /// Lets the user interrupt or stop us again. Failed writes still give errors, not signals.
  void release_signals();

 private:
  void relay(const signalfd_siginfo& signal);
  std::optional<JobStatus> reap();

  sigset_t original_mask_{};
  struct sigaction original_child_action_ {};
  std::vector<FileDescriptor> standard_stand_ins_;
  std::optional<SignalWitness> witness_;
  FileDescriptor signals_;
  pid_t job_ = -1;
  int stop_request_ = 0;
  bool job_stopped_ = false;
};

/// Ends this process by `signal`, without a core dump that could replace the job's.
void die_by(int signal);

}  // namespace gpuwhy

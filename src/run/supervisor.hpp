#pragma once

#include <sys/signalfd.h>
#include <sys/types.h>

#include <atomic>
#include <csignal>
#include <future>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "gpuwhy/error.hpp"
#include "model/events.hpp"
#include "run/interruption.hpp"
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

/// When each last went on after a stop, on the wire's clock. For any thread to read.
struct Continuations {
  std::atomic<Nanos> of_run = 0;
  std::atomic<Nanos> of_job = 0;
};

/// Runs the job so that it and its parent see the signals they would see without us in between.
/// Make it before any thread, since it blocks signals for the whole process.
class Supervisor {
 public:
  /// `say` is for the Interruption.
  explicit Supervisor(std::function<void(const std::string&)> say);
  ~Supervisor();

  /// Throws StartError if the command cannot be executed. A thread then relays signals and reaps
  /// orphans, since ours may block on the recording.
  pid_t start(const std::vector<std::string>& command, const std::vector<std::string>& environment);

  /// Returns once the job has ended.
  JobStatus wait();

  const Continuations& continuations() const { return continuations_; }

  /// As in Interruption. Signals stay blocked, so failed writes give errors.
  void begin_recording(const std::string& path, int descriptor) {
    interruption_->begin_recording(path, descriptor);
  }
  void begin_report(std::string if_interrupted);

 private:
  void start_thread();
  void note_pending_signals();
  JobStatus relay_until_end();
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
  Continuations continuations_;
  std::optional<Interruption> interruption_;
  std::promise<JobStatus> ended_;
  std::shared_future<JobStatus> status_ = ended_.get_future();
  std::thread thread_;
};

}  // namespace gpuwhy

#include "run/supervisor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>

#include "support/files.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy {
namespace {

sigset_t every_signal() {
  sigset_t signals;
  ::sigfillset(&signals);
  return signals;
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

Error cannot_start() { return Error{fmt::format("cannot start the job: {}", error_text(errno))}; }

}  // namespace

Supervisor::Supervisor(std::function<void(const std::string&)> say) {
  // Otherwise the recording could become standard error. The job still finds these closed.
  for (int standard = 0; standard <= STDERR_FILENO; ++standard) {
    if (::fcntl(standard, F_GETFD) >= 0) continue;
    standard_stand_ins_.emplace_back(::open("/dev/null", O_RDWR | O_CLOEXEC));
  }
  const sigset_t all = every_signal();
  ::pthread_sigmask(SIG_SETMASK, &all, &original_mask_);
  // With SIGCHLD ignored, the kernel would discard the job's status.
  struct sigaction by_default {};
  by_default.sa_handler = SIG_DFL;
  ::sigaction(SIGCHLD, &by_default, &original_child_action_);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  witness_.emplace();
  signals_ = FileDescriptor{::signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK)};
  if (!signals_) throw cannot_start();
  interruption_.emplace(original_mask_, std::move(say));
}

Supervisor::~Supervisor() {
  interruption_->stop();
  if (thread_.joinable()) thread_.join();
}

pid_t Supervisor::start(const std::vector<std::string>& command,
                        const std::vector<std::string>& environment) {
  const std::vector<char*> arguments = c_strings(command);
  const std::vector<char*> variables = c_strings(environment);
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw cannot_start();
  const FileDescriptor failure{ends[0]};
  FileDescriptor childs_end{ends[1]};

  job_ = ::fork();
  if (job_ < 0) throw cannot_start();
  if (job_ == 0) {
    ::sigaction(SIGCHLD, &original_child_action_, nullptr);
    ::sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
    ::execvpe(arguments[0], arguments.data(), variables.data());
    const int error = errno;
    write_all(childs_end.get(), {reinterpret_cast<const char*>(&error), sizeof error});
    ::_exit(127);
  }
  // The job has not had what the group was sent before it existed.
  sigset_t early;
  ::sigpending(&early);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    if (::sigismember(&early, signal) == 1) witness_->also_received(signal);
  }

  childs_end = {};
  int error = 0;
  if (::read(failure.get(), &error, sizeof error) != sizeof error) {
    start_thread();
    return job_;
  }
  ::waitpid(job_, nullptr, 0);
  throw StartError{fmt::format("cannot run {}: {}", command[0], error_text(error)),
                   error == ENOENT ? 127 : 126};
}

void Supervisor::start_thread() try {
  thread_ = std::thread{[this] {
    const JobStatus status = relay_until_end();
    note_pending_signals();
    ended_.set_value(status);
    interruption_->watch(signals_.get(), status);
  }};
} catch (const std::system_error&) {
  // At the limit of threads, `wait` does the relaying.
  return;
}

/// Those were meant for the job.
void Supervisor::note_pending_signals() {
  for (signalfd_siginfo signal{}; ::read(signals_.get(), &signal, sizeof signal) > 0;) {
    interruption_->note(static_cast<int>(signal.ssi_signo));
  }
}

JobStatus Supervisor::wait() { return thread_.joinable() ? status_.get() : relay_until_end(); }

JobStatus Supervisor::relay_until_end() {
  for (;;) {
    // One at a time, or a steady stream of signals would hide the job's end.
    signalfd_siginfo signal{};
    const bool has_signal = ::read(signals_.get(), &signal, sizeof signal) > 0;
    if (has_signal) relay(signal);
    if (const std::optional<JobStatus> status = reap()) return *status;
    if (has_signal) continue;
    // The shell watches us, so Ctrl-Z must stop us too. A job that alone was stopped may be
    // continued alone.
    if (job_stopped_ && stop_request_ != 0) take_default_action(std::exchange(stop_request_, 0));
    pollfd readable{signals_.get(), POLLIN, 0};
    if (::poll(&readable, 1, 500) == 0) witness_->forget_unasked();
  }
}

void Supervisor::relay(const signalfd_siginfo& signal) {
  const int number = static_cast<int>(signal.ssi_signo);
  const auto sender = static_cast<pid_t>(signal.ssi_pid);
  if (number == SIGCONT) continuations_.of_run = wire::now();
  if (number == SIGCHLD || sender == ::getpid()) return;
  interruption_->note(number);
  if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) stop_request_ = number;
  if (number == SIGCONT) stop_request_ = 0;

  const bool to_group = witness_->also_received(number).value_or(signal.ssi_code == SI_KERNEL);
  const bool job_has_it = to_group && ::getpgid(job_) == ::getpgrp();
  if (!job_has_it && sender != job_) ::kill(job_, number);
}

std::optional<JobStatus> Supervisor::reap() {
  std::optional<JobStatus> ended;
  int status = 0;
  for (pid_t child = 0; (child = ::waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
    if (child != job_) continue;
    job_stopped_ = WIFSTOPPED(status);
    if (WIFCONTINUED(status)) continuations_.of_job = wire::now();
    if (WIFEXITED(status)) ended = JobStatus{WEXITSTATUS(status), std::nullopt};
    if (WIFSIGNALED(status)) ended = JobStatus{128 + WTERMSIG(status), WTERMSIG(status)};
  }
  return ended;
}

void Supervisor::begin_report(std::string if_interrupted) {
  witness_.reset();
  interruption_->begin_report(std::move(if_interrupted));
  if (thread_.joinable()) return;
  // With no thread to take them, signals must still be able to end the report.
  note_pending_signals();
  sigset_t mask = every_signal();
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP}) {
    if (::sigismember(&original_mask_, signal) == 0) ::sigdelset(&mask, signal);
  }
  ::pthread_sigmask(SIG_SETMASK, &mask, nullptr);
}

}  // namespace gpuwhy

#include "run/interruption.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include <array>
#include <chrono>

namespace gpuwhy {
namespace {

/// Slurm and systemd signal a job's processes one after another, so ours may come this late.
constexpr std::chrono::milliseconds late_signal_time{100};
/// A reader that keeps up, such as a compressor, makes room well within this.
constexpr std::chrono::seconds full_pipe_timeout{1};
constexpr int pipe_check_interval_ms = 20;

bool asks_to_end(int signal) { return signal == SIGHUP || signal == SIGINT || signal == SIGTERM; }

}  // namespace

Interruption::Interruption(const sigset_t& blocked, std::function<void(const std::string&)> say)
    : blocked_{blocked}, say_{std::move(say)}, wake_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)} {}

bool Interruption::is_heeded(int signal) const {
  struct sigaction action {};
  ::sigaction(signal, nullptr, &action);
  return action.sa_handler != SIG_IGN && ::sigismember(&blocked_, signal) == 0;
}

void Interruption::note(int signal) {
  was_asked_to_end_ |= asks_to_end(signal) && is_heeded(signal);
}

void Interruption::begin_recording(const std::string& path, int descriptor) {
  if (struct stat status{}; ::fstat(descriptor, &status) != 0 || S_ISREG(status.st_mode)) return;
  const std::lock_guard lock{mutex_};
  pipe_name_ = path;
  pipe_ = FileDescriptor{::fcntl(descriptor, F_DUPFD_CLOEXEC, 0)};
}

void Interruption::begin_report(std::string message) {
  const std::lock_guard lock{mutex_};
  pipe_ = {};
  report_message_ = std::move(message);
  ::eventfd_write(wake_.get(), 1);
}

void Interruption::stop() {
  is_stopped_ = true;
  ::eventfd_write(wake_.get(), 1);
}

bool Interruption::is_pipe_full() const {
  pollfd writable{pipe_.get(), POLLOUT, 0};
  return pipe_ && ::poll(&writable, 1, 0) == 0;
}

void Interruption::watch(int signals, const JobStatus& status) {
  using std::chrono::steady_clock;
  const steady_clock::time_point job_ended = steady_clock::now();
  steady_clock::time_point last_had_room = job_ended;
  bool skips_report = false;
  while (!is_stopped_) {
    std::array<pollfd, 2> readable{{{signals, POLLIN, 0}, {wake_.get(), POLLIN, 0}}};
    ::poll(readable.data(), readable.size(), pipe_check_interval_ms);
    eventfd_t wakes = 0;
    ::eventfd_read(wake_.get(), &wakes);

    const std::lock_guard lock{mutex_};
    const steady_clock::time_point now = steady_clock::now();
    if (signalfd_siginfo info{}; ::read(signals, &info, sizeof info) > 0) {
      const int signal = static_cast<int>(info.ssi_signo);
      note(signal);
      if ((report_message_ || now - job_ended > late_signal_time) && is_heeded(signal)) {
        if (signal == SIGQUIT || signal == SIGTSTP) take_default_action(signal);
        skips_report |= asks_to_end(signal);
      }
    }
    if (report_message_ && skips_report) end(*report_message_, status);
    if (!is_pipe_full()) last_had_room = now;
    if (was_asked_to_end_ && now - last_had_room > full_pipe_timeout) {
      end(fmt::format("{} is incomplete: nothing read the rest of it.", pipe_name_), status);
    }
  }
}

void Interruption::end(const std::string& message, const JobStatus& status) const {
  say_(message);
  if (status.signal) die_by(*status.signal);
  ::_exit(status.exit_code);
}

}  // namespace gpuwhy

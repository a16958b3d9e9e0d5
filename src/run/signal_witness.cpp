#include "run/signal_witness.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <string_view>

#include "support/files.hpp"

namespace gpuwhy {
namespace {

/// A signal sent to processes by name, as with `pkill gpuwhy`, must not pass for the group's.
void take_another_name() {
  constexpr std::string_view name = "signal-witness";
  ::prctl(PR_SET_NAME, name.data());
  const std::string arguments = read_file("/proc/self/cmdline").value_or("");
  if (arguments.empty() || std::strcmp(arguments.c_str(), program_invocation_name) != 0) return;
  std::memset(program_invocation_name, 0, arguments.size());
  name.copy(program_invocation_name, arguments.size() - 1);
}

constexpr char forget_order = 0;

[[noreturn]] void answer_until_closed(int socket) {
  take_another_name();
  sigset_t unasked;
  ::sigemptyset(&unasked);
  for (char signal = 0; ::read(socket, &signal, 1) == 1;) {
    if (signal == forget_order) {
      // One that has only just come may yet be asked about.
      for (const timespec at_once{}; ::sigtimedwait(&unasked, nullptr, &at_once) > 0;) {
      }
      ::sigpending(&unasked);
      continue;
    }
    ::sigdelset(&unasked, signal);
    sigset_t wanted;
    ::sigemptyset(&wanted);
    ::sigaddset(&wanted, signal);
    // Slurm and systemd signal a job's processes one after another.
    const timespec timeout{0, 30'000'000};
    const char received = ::sigtimedwait(&wanted, nullptr, &timeout) == signal ? 1 : 0;
    ::send(socket, &received, 1, MSG_NOSIGNAL);
  }
  ::_exit(0);
}

}  // namespace

SignalWitness::SignalWitness() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  socket_ = FileDescriptor{ends[0]};
  const FileDescriptor theirs{ends[1]};
  pid_ = ::fork();
  if (pid_ != 0) return;
  socket_ = {};
  answer_until_closed(theirs.get());
}

SignalWitness::~SignalWitness() {
  // Had it died and been reaped with the job's orphans, its id might be another process's by now.
  if (pid_ <= 0 || ::waitpid(pid_, nullptr, WNOHANG) != 0) return;
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

void SignalWitness::forget_unasked() {
  ::send(socket_.get(), &forget_order, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

std::optional<bool> SignalWitness::also_received(int signal) {
  char byte = static_cast<char>(signal);
  pollfd answered{socket_.get(), POLLIN, 0};
  if (::send(socket_.get(), &byte, 1, MSG_NOSIGNAL) == 1 && ::poll(&answered, 1, 2000) == 1 &&
      ::read(socket_.get(), &byte, 1) == 1) {
    return byte != 0;
  }
  socket_ = {};
  return std::nullopt;
}

}  // namespace gpuwhy

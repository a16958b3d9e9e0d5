#include "run/collector.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <limits>
#include <random>

#include "monitor/host/process_stat.hpp"
#include "run/wire_reading.hpp"
#include "support/descriptor_passing.hpp"
#include "support/files.hpp"

namespace gpuwhy {
namespace {

constexpr Nanos wait_for_descendants = 2 * second;
constexpr Nanos time_to_wind_up = 100 * millisecond;
constexpr Nanos wait_for_reconnection = 10 * second;
constexpr Nanos writer_flush_period = second;

// So that one busy process cannot starve the others. A socket holds far less than this.
constexpr int reads_per_turn = 32;

std::optional<pid_t> parent_process(pid_t pid) {
  const std::optional<ProcessStat> stat = read_process_stat(pid);
  return stat ? std::optional{static_cast<pid_t>(stat->parent)} : std::nullopt;
}

/// Any user can reach an abstract socket. The job may change its user, as under sudo -E.
bool may_send_records(const ucred& peer) {
  if (peer.uid == ::geteuid()) return true;
  for (std::optional pid{peer.pid}; pid && *pid > 0; pid = parent_process(*pid)) {
    if (*pid == ::getpid()) return true;
  }
  return false;
}

}  // namespace

TracerSocket::TracerSocket()
    : listener{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)} {
  std::random_device random;
  name = fmt::format("gpuwhy-{:08x}{:08x}{:08x}", random(), random(), random());
  const wire::Address address{name};
  if (!listener || ::bind(listener.get(), address.get(), address.size()) != 0 ||
      ::listen(listener.get(), SOMAXCONN) != 0) {
    throw Error{
        fmt::format("cannot make a socket for the tracer: {}.\nUse --trace off for device "
                    "counters only.",
                    error_text(errno))};
  }
}

Collector::Collector(FileDescriptor listener, RecordingWriter& writer, Nanos origin,
                     SuspensionWatch& suspensions, std::optional<Nanos> hang_after)
    : listener_{std::move(listener)},
      wake_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)},
      writer_{writer},
      origin_{origin},
      suspensions_{suspensions},
      hang_after_{hang_after},
      thread_{[this] {
        try {
          run();
        } catch (const std::exception& error) {
          writer_.add_note({"tracing-failed", fmt::format("Tracing stopped: {}.", error.what())});
        }
        peers_.clear();
        listener_ = {};
      }} {}

void Collector::finish() {
  if (!thread_.joinable()) return;
  finishing_ = true;
  ::eventfd_write(wake_.get(), 1);
  thread_.join();
}

void Collector::ask_for_trace_window() {
  is_window_wanted_ = true;
  ::eventfd_write(wake_.get(), 1);
}

void Collector::run() {
  Nanos flushed = wire::now();
  std::optional<Nanos> deadline;
  const auto still_sending = [](const Peer& peer) {
    return peer.socket && !(peer.trace && peer.trace->finished());
  };
  const auto runs_on = [&](const Peer& peer) {
    return still_sending(peer) && ::kill(peer.pid, 0) == 0;
  };
  do {
    if (finishing_ && !deadline) deadline = wire::now() + wait_for_descendants;
    const Nanos began = wire::now();
    wait_and_receive();
    const std::vector<pid_t> traced = connected_processes();
    for (const Peer& peer : peers_) {
      if (peer.trace) peer.trace->write_samples(traced);
    }
    retire_peers(false);
    write_suspensions(began);
    if (deadline && wire::now() > *deadline - wait_for_descendants + time_to_wind_up) {
      waited_for_descendant_ |= std::any_of(peers_.begin(), peers_.end(), runs_on);
    }
    if (wire::now() - flushed >= writer_flush_period) {
      writer_.flush();
      check_silence();
      flushed = wire::now();
      accepting_ = true;
    }
  } while (!deadline ||
           (wire::now() < *deadline && std::any_of(peers_.begin(), peers_.end(), still_sending)));
  retire_peers(true);
  suspensions_.stop();
  write_suspensions(max_time);
}

std::vector<pid_t> Collector::connected_processes() const {
  std::vector<pid_t> traced;
  for (const Peer& peer : peers_) {
    if (peer.socket) traced.push_back(peer.pid);
  }
  return traced;
}

void Collector::write_suspensions(Nanos heard_until) {
  suspensions_.set_cuda_processes(connected_processes());
  for (const Interval& time : suspensions_.take(heard_until)) {
    writer_.append_row(Suspension{time.start - origin_, time.end - origin_});
  }
}

void Collector::check_silence() {
  Nanos since = 0;
  Nanos heard = 0;
  Nanos limit = 0;
  for (const Peer& peer : peers_) {
    const SilenceLog* log = peer.socket && peer.trace ? peer.trace->silences() : nullptr;
    if (log == nullptr) continue;
    since = std::max(since, log->last_launch());
    heard = std::max(heard, log->last_heard());
    limit = std::max(limit, log->limit());
  }
  overdue_since_ = heard - since >= limit ? since : 0;
}

void Collector::wait_and_receive() {
  std::vector<pollfd> watched{{wake_.get(), POLLIN, 0},
                              {accepting_ ? listener_.get() : -1, POLLIN, 0}};
  for (const Peer& peer : peers_) {
    if (peer.socket) watched.push_back({peer.socket.get(), POLLIN, 0});
  }
  ::poll(watched.data(), watched.size(), finishing_ ? 5 : 250);
  eventfd_t ignored = 0;
  ::eventfd_read(wake_.get(), &ignored);
  if (listener_) accept_peers();
  for (Peer& peer : peers_) receive(peer);
  if (!is_window_wanted_.exchange(false)) return;
  for (const Peer& peer : peers_) {
    if (peer.socket) ::send(peer.socket.get(), "w", 1, MSG_NOSIGNAL);
  }
}

void Collector::accept_peers() {
  while (FileDescriptor socket{
      ::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
    ucred credentials{};
    socklen_t size = sizeof credentials;
    if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0 ||
        !may_send_records(credentials)) {
      continue;
    }
    if (connection_count_++ < std::numeric_limits<ProcessId>::max()) {
      peers_.push_back({std::move(socket), credentials.pid});
      met_.insert(credentials.pid);
    } else {
      writer_.add_note({"too-many-processes", "Only the first 65,535 CUDA processes were traced."});
    }
  }
  // Out of descriptors, the listener stays readable, and polling it would spin.
  accepting_ = errno == EAGAIN;
}

void Collector::receive(Peer& peer) {
  std::array<char, 1 << 17> block;
  for (int turn = 0; turn < reads_per_turn && peer.socket; ++turn) {
    const ssize_t size = read_with_descriptor(peer.socket, block, peer.shared);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (size > 0) {
      peer.unread.append(block.data(), static_cast<std::size_t>(size));
      try {
        read_messages(peer);
      } catch (const InputError& error) {
        writer_.add_note({"trace-rejected", fmt::format("A process's trace is cut short: it sent "
                                                        "{}. The job may have damaged its memory.",
                                                        error.what())});
        peer.rejected = true;
      }
    }
    if (size <= 0 || peer.rejected) {
      peer.socket = {};
      peer.disconnected = wire::now();
    }
  }
}

void Collector::read_messages(Peer& peer) {
  std::string_view rest = peer.unread;
  while (const std::optional<wire::Message> message = wire::take_message(rest)) {
    if (peer.trace) {
      peer.trace->receive(message->type, message->payload);
    } else {
      wire::require(message->type == wire::Type::hello, "no greeting");
      greet(peer, wire::record_in<wire::Hello>(message->payload));
    }
  }
  peer.unread.erase(0, peer.unread.size() - rest.size());
}

void Collector::greet(Peer& peer, const wire::Hello& hello) {
  wire::require(hello.version == wire::version, "messages of another version of gpuwhy");
  for (Peer& earlier : peers_) {
    if (earlier.pid != peer.pid || !earlier.trace || !earlier.trace->is_from(hello)) continue;
    receive(earlier);
    earlier.socket = {};
    peer.trace = std::move(earlier.trace);
    return;
  }
  peer.trace = std::make_unique<ProcessTrace>(
      writer_, origin_, peer.pid, hello,
      [this](Nanos time) { suspensions_.add_sign_of_life(time); }, hang_after_);
  if (peer.shared) peer.trace->share(map_shared_memory(std::exchange(peer.shared, {})));
}

void Collector::retire_peers(bool all) {
  const Nanos now = wire::now();
  peers_.remove_if([&](Peer& peer) {
    if (peer.socket && !all) return false;
    if (!peer.trace) return true;
    const bool may_return =
        !peer.trace->finished() && now - peer.disconnected < wait_for_reconnection;
    if (may_return && !all) return false;
    const bool ended = !peer.socket && !peer.rejected;
    peer.trace->close(ended ? peer.disconnected : now, ended);
    return true;
  });
}

}  // namespace gpuwhy

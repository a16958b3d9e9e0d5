#include "run/status_socket.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <fstream>
#include <random>
#include <set>

#include "gpuwhy/error.hpp"
#include "monitor/host/process_stat.hpp"
#include "monitor/sampling_thread.hpp"
#include "recording/format.hpp"
#include "support/descriptor_passing.hpp"
#include "support/files.hpp"
#include "support/host.hpp"
#include "support/parse_number.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy {
namespace {

// A request is one of these bytes. The answer is the time, in decimal, and the recording.
constexpr char snapshot_request = 's';
constexpr char trace_request = 't';
constexpr int request_timeout_ms = 500;
constexpr int answer_timeout_ms = 5000;

/// The pid follows, and then a random part, so that nobody can take the name first.
std::string status_socket_prefix() {
  return fmt::format("gpuwhy-status-{}-{:08x}-", ::geteuid(),
                     recording::checksum(environment_value("GPUWHY_STATUS_SCOPE")));
}

FileDescriptor new_status_socket() {
  FileDescriptor socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  if (!socket) throw Error{"cannot make a socket: " + error_text(errno)};
  return socket;
}

bool is_own_user(const FileDescriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == ::geteuid();
}

bool becomes_readable(const FileDescriptor& socket, int timeout_ms) {
  pollfd watched{socket.get(), POLLIN, 0};
  return ::poll(&watched, 1, timeout_ms) == 1;
}

}  // namespace

StatusServer::StatusServer(Answer answer)
    : answer_{std::move(answer)}, listener_{new_status_socket()}, stop_{::eventfd(0, EFD_CLOEXEC)} {
  std::random_device random;
  const wire::Address address{
      fmt::format("{}{}-{:08x}{:08x}", status_socket_prefix(), ::getpid(), random(), random())};
  if (!stop_ || ::bind(listener_.get(), address.get(), address.size()) != 0 ||
      ::listen(listener_.get(), SOMAXCONN) != 0) {
    throw Error{"cannot make a socket: " + error_text(errno)};
  }
  thread_ = start_sampling_thread([this] { serve(); });
}

StatusServer::~StatusServer() {
  ::eventfd_write(stop_.get(), 1);
  thread_.join();
}

void StatusServer::serve() const {
  std::array<pollfd, 2> watched{{{stop_.get(), POLLIN, 0}, {listener_.get(), POLLIN, 0}}};
  while (::poll(watched.data(), watched.size(), -1) < 0 || watched[0].revents == 0) {
    const FileDescriptor client{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    // Out of descriptors, the listener stays readable, and polling it would spin.
    if (!client) becomes_readable(stop_, request_timeout_ms);
    if (client && is_own_user(client)) answer(client);
  }
}

void StatusServer::answer(const FileDescriptor& client) const try {
  char request = 0;
  if (!becomes_readable(client, request_timeout_ms) || ::read(client.get(), &request, 1) != 1 ||
      (request != snapshot_request && request != trace_request)) {
    return;
  }
  const JobSnapshot snapshot = answer_(request == trace_request);
  send_with_descriptor(client, std::to_string(snapshot.now), snapshot.recording);
} catch (const std::exception&) {
  // Such as a lack of memory, which must not end the recording.
}

std::optional<JobSnapshot> RunningJob::snapshot(bool opens_trace_window) const {
  const FileDescriptor server = new_status_socket();
  const wire::Address address{socket};
  if (::connect(server.get(), address.get(), address.size()) != 0 || !is_own_user(server) ||
      !send_with_descriptor(server, {opens_trace_window ? trace_request : snapshot_request}, {})) {
    return std::nullopt;
  }
  if (!becomes_readable(server, answer_timeout_ms)) {
    throw InputError{fmt::format(
        "the gpuwhy run with pid {} does not answer. It may be stopped, or wait for its disk.",
        pid)};
  }
  std::array<char, 32> text{};
  JobSnapshot snapshot;
  const ssize_t size = read_with_descriptor(server, text, snapshot.recording);
  if (size <= 0) return std::nullopt;
  const auto now = parse_number<Nanos>({text.data(), std::size_t(size)});
  if (!now || !snapshot.recording) {
    throw InputError{fmt::format("the gpuwhy run with pid {} has no recording to read back.", pid)};
  }
  snapshot.now = *now;
  return snapshot;
}

std::vector<RunningJob> running_jobs() {
  const std::string marker = " @" + status_socket_prefix();
  // A connection is listed under its listener's name too.
  std::set<std::pair<std::int64_t, std::string>> found;
  std::ifstream sockets{"/proc/net/unix"};
  for (std::string line; std::getline(sockets, line);) {
    const std::size_t at = line.find(marker);
    if (at == std::string::npos) continue;
    const std::string_view rest = std::string_view{line}.substr(at + marker.size());
    if (const auto pid = parse_number<std::int64_t>(rest.substr(0, rest.find('-'))))
      found.emplace(*pid, line.substr(at + 2));
  }
  std::vector<RunningJob> jobs;
  jobs.reserve(found.size());
  for (const auto& [pid, socket] : found) jobs.push_back({pid, socket});
  return jobs;
}

std::vector<RunningJob> jobs_of_process(std::int64_t pid) {
  const std::vector<RunningJob> all = running_jobs();
  std::vector<RunningJob> own;
  while (pid > 0 && !all.empty()) {
    std::ranges::copy_if(all, std::back_inserter(own), [&](auto& job) { return job.pid == pid; });
    const std::optional<ProcessStat> stat = read_process_stat(pid);
    pid = stat ? stat->parent : 0;
  }
  return own;
}

}  // namespace gpuwhy

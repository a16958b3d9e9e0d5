#include "tracer/channel.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/descriptor_passing.hpp"
#include "tracer/guest.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t max_queued_bytes = 16 << 20;

// Programs expect the lowest free numbers for their own files, and reuse those first.
constexpr int lowest_socket_descriptor = 700;

std::string framed(wire::Type type, std::string_view payload) {
  const wire::Header header{type, static_cast<std::uint32_t>(payload.size())};
  std::string message;
  message.reserve(sizeof header + payload.size());
  message.append(bytes_of_one(header)).append(payload);
  return message;
}

}  // namespace

Channel::Channel(std::string_view socket_name, const wire::Hello& hello)
    : address_{socket_name}, hello_{hello} {}

bool Channel::open(const FileDescriptor& shared) {
  if (!connect(shared)) return false;
  start_guest_thread("gpuwhy-send", [this] { send_queued(); });
  return true;
}

bool Channel::connect(const FileDescriptor& shared) {
  FileDescriptor socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  if (!socket) return false;
  if (FileDescriptor moved{::fcntl(socket.get(), F_DUPFD_CLOEXEC, lowest_socket_descriptor)}) {
    socket = std::move(moved);
  }
  struct stat status {};
  if (::connect(socket.get(), address_.get(), address_.size()) != 0 ||
      !send_with_descriptor(socket, framed(wire::Type::hello, bytes_of_one(hello_)), shared) ||
      ::fstat(socket.get(), &status) != 0) {
    return false;
  }
  inode_ = status.st_ino;
  socket_ = socket.release();
  return true;
}

bool Channel::owns_socket() const {
  struct stat status {};
  return ::fstat(socket_, &status) == 0 && S_ISSOCK(status.st_mode) && status.st_ino == inode_;
}

bool Channel::take_window_request() const {
  std::array<char, 64> requests;
  return owns_socket() && ::recv(socket_, requests.data(), requests.size(), MSG_DONTWAIT) > 0;
}

void Channel::close_socket() {
  if (owns_socket()) ::close(socket_.exchange(-1));
}

void Channel::send(wire::Type type, std::string_view payload) {
  std::string message = framed(type, payload);
  const std::lock_guard lock{mutex_};
  if (broken_) return;
  queue_.push_back(std::move(message));
  queued_bytes_ += queue_.back().size();
  changed_.notify_all();
}

void Channel::send_texts(wire::Type type, std::initializer_list<std::string_view> texts) {
  std::string payload;
  for (const std::string_view text : texts) payload.append(text).push_back('\0');
  send(type, payload);
}

bool Channel::offer(wire::Type type, std::string_view payload) {
  if (queued_bytes_ + payload.size() > max_queued_bytes) return false;
  send(type, payload);
  return true;
}

void Channel::drain(std::chrono::milliseconds timeout) {
  std::unique_lock lock{mutex_};
  while (!queue_.empty()) {
    const std::size_t before = queued_bytes_;
    if (!changed_.wait_for(lock, timeout, [&] { return queued_bytes_ < before; })) return;
  }
}

bool Channel::transmit(std::string_view message) {
  std::string_view rest = message;
  while (!rest.empty()) {
    // The job may close every descriptor, and open a file of its own under our number.
    if (!owns_socket()) {
      if (!connect()) return false;
      rest = message;
    }
    const ssize_t sent = ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(sent));
    } else if (errno == EAGAIN) {
      pollfd writable{socket_, POLLOUT, 0};
      ::poll(&writable, 1, 100);
    } else if (errno != EINTR && owns_socket()) {
      return false;
    }
  }
  return true;
}

void Channel::send_queued() {
  std::unique_lock lock{mutex_};
  while (!broken_) {
    changed_.wait(lock, [this] { return !queue_.empty(); });
    const std::string& message = queue_.front();
    lock.unlock();
    const bool sent = transmit(message);
    lock.lock();
    queued_bytes_ -= message.size();
    queue_.pop_front();
    if (!sent) {
      broken_ = true;
      queue_.clear();
      queued_bytes_ = 0;
      close_socket();
    }
    changed_.notify_all();
  }
}

}  // namespace gpuwhy

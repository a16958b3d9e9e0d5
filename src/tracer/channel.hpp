#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <initializer_list>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "support/file_descriptor.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy {

template <class Record>
std::string_view bytes_of(std::span<const Record> records) {
  return {reinterpret_cast<const char*>(records.data()), records.size_bytes()};
}

template <class Record>
std::string_view bytes_of_one(const Record& record) {
  return bytes_of(std::span<const Record>{&record, 1});
}

/// Carries messages to `gpuwhy run`, in order. Any thread may add one, and none ever waits for the
/// socket. Once open it must never be destroyed, since its thread runs until the process ends.
class Channel {
 public:
  Channel(std::string_view socket_name, const wire::Hello& hello);

  /// Connects, hands `shared` over if it is open, and starts sending. False if nobody listens.
  bool open(const FileDescriptor& shared = {});

  /// Queues a message whatever is waiting: for what later messages refer to, and is itself bounded.
  void send(wire::Type type, std::string_view payload);
  void send_texts(wire::Type type, std::initializer_list<std::string_view> texts);

  /// Queues a message unless too much is waiting. The caller accounts for a refusal.
  bool offer(wire::Type type, std::string_view payload);

  /// Returns when all is sent, or when nothing could be sent for `timeout`.
  void drain(std::chrono::milliseconds timeout);

  /// Whether `run` has asked for a trace window since the last call. Any byte from it does that.
  bool take_window_request() const;

  /// Whether `run` has gone.
  bool broken() const { return broken_; }

  /// For the child of a fork, which must not keep the connection alive. Takes no lock.
  void close_socket();

 private:
  bool connect(const FileDescriptor& shared = {});
  bool owns_socket() const;
  bool transmit(std::string_view message);
  void send_queued();

  const wire::Address address_;
  const wire::Hello hello_;
  std::atomic<int> socket_ = -1;
  std::atomic<ino_t> inode_ = 0;
  std::atomic<bool> broken_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> queue_;
  std::atomic<std::size_t> queued_bytes_ = 0;
};

}  // namespace gpuwhy

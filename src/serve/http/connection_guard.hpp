#pragma once

#include <chrono>
#include <cstddef>
#include <list>

struct bufferevent;
struct event;
struct event_base;

namespace gpuwhy {

/// Bounds the number, the age and the unread input of connections. libevent 2.1 does none of that:
/// its timeout starts again with every byte.
class ConnectionGuard {
 public:
  static constexpr std::size_t most_connections = 256;
  static constexpr std::size_t most_unread_bytes = 32 << 10;
  /// From a connection's start, or its last whole request, to its next whole request.
  static constexpr std::chrono::seconds timeout{8};

  explicit ConnectionGuard(event_base* base);
  ConnectionGuard(const ConnectionGuard&) = delete;
  ConnectionGuard& operator=(const ConnectionGuard&) = delete;
  ~ConnectionGuard();

  /// If there is no room, closes the connection that has waited longest, and says so. Refusing the
  /// newcomer would let idle clients lock a scraper out.
  bool make_room();

  /// The buffers for a connection that has just been accepted.
  bufferevent* admit();

  void note_request(bufferevent* buffers);

 private:
  struct Connection {
    bufferevent* buffers;  ///< We hold a reference, so it outlives libevent's use of it.
    std::chrono::steady_clock::time_point deadline;
  };

  void sweep();
  void close_oldest();

  event_base* base_;
  event* timer_;
  std::list<Connection> connections_;  ///< By deadline.
};

}  // namespace gpuwhy

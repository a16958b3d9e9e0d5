#include "serve/http/connection_guard.hpp"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <sys/socket.h>

#include <algorithm>
#include <new>

namespace gpuwhy {
namespace {

constexpr timeval sweep_period{1, 0};
constexpr std::size_t largest_write = 1 << 20;

/// Freeing a bufferevent takes its callbacks away.
bool is_given_up(bufferevent* buffers) {
  bufferevent_event_cb on_event = nullptr;
  ::bufferevent_getcb(buffers, nullptr, nullptr, &on_event, nullptr);
  return on_event == nullptr;
}

void hang_up_if_flooded(evbuffer* input, const evbuffer_cb_info* /*change*/, void* buffers) {
  if (::evbuffer_get_length(input) <= ConnectionGuard::most_unread_bytes) return;
  auto* connection = static_cast<bufferevent*>(buffers);
  ::bufferevent_disable(connection, EV_READ);
  ::shutdown(::bufferevent_getfd(connection), SHUT_RDWR);
  // Deferred, since libevent is in the middle of a read.
  ::bufferevent_trigger_event(connection, BEV_EVENT_READING | BEV_EVENT_TIMEOUT,
                              BEV_TRIG_DEFER_CALLBACKS);
}

}  // namespace

ConnectionGuard::ConnectionGuard(event_base* base)
    : base_{base},
      timer_{::event_new(
          base, -1, 0,
          [](evutil_socket_t, short, void* self) { static_cast<ConnectionGuard*>(self)->sweep(); },
          this)} {
  if (timer_ == nullptr) throw std::bad_alloc{};
}

ConnectionGuard::~ConnectionGuard() {
  while (!connections_.empty()) close_oldest();
  ::event_free(timer_);
}

void ConnectionGuard::close_oldest() {
  bufferevent* buffers = connections_.front().buffers;
  connections_.pop_front();
  ::bufferevent_trigger_event(buffers, BEV_EVENT_READING | BEV_EVENT_TIMEOUT, 0);
  ::bufferevent_decref(buffers);
}

void ConnectionGuard::sweep() {
  connections_.remove_if([](const Connection& connection) {
    if (!is_given_up(connection.buffers)) return false;
    ::bufferevent_decref(connection.buffers);
    return true;
  });
  const auto now = std::chrono::steady_clock::now();
  while (!connections_.empty() && connections_.front().deadline <= now) close_oldest();
  if (!connections_.empty()) ::event_add(timer_, &sweep_period);
}

bool ConnectionGuard::make_room() {
  sweep();
  if (connections_.size() < most_connections) return false;
  close_oldest();
  return true;
}

bufferevent* ConnectionGuard::admit() {
  Connection& connection = connections_.emplace_back();
  bufferevent* buffers = ::bufferevent_socket_new(base_, -1, BEV_OPT_CLOSE_ON_FREE);
  if (buffers == nullptr) {
    connections_.pop_back();
    throw std::bad_alloc{};
  }
  connection = {buffers, std::chrono::steady_clock::now() + timeout};
  ::bufferevent_incref(buffers);
  ::bufferevent_set_max_single_write(buffers, largest_write);
  ::evbuffer_add_cb(::bufferevent_get_input(buffers), hang_up_if_flooded, buffers);
  ::event_add(timer_, &sweep_period);
  return buffers;
}

void ConnectionGuard::note_request(bufferevent* buffers) {
  const auto found = std::find_if(connections_.begin(), connections_.end(),
                                  [&](const Connection& one) { return one.buffers == buffers; });
  if (found == connections_.end()) return;
  found->deadline = std::chrono::steady_clock::now() + timeout;
  connections_.splice(connections_.end(), connections_, found);
}

}  // namespace gpuwhy

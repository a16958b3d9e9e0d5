#include "serve/http/http_server.hpp"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <sys/socket.h>

#include <optional>
#include <thread>

#include "monitor/sampling_thread.hpp"
#include "serve/http/connection_guard.hpp"
#include "serve/stop_signal.hpp"

namespace gpuwhy {
namespace {

constexpr ev_ssize_t most_header_bytes = 8 << 10;
constexpr ev_ssize_t most_body_bytes = 1 << 10;

using SharedText = std::shared_ptr<const std::string>;

template <class Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

template <class Object>
Object* created(Object* object) {
  if (object == nullptr) throw Error{"cannot start the HTTP server: " + error_text(errno)};
  return object;
}

void pause_accepting(evconnlistener* listener, timeval pause) {
  const auto resume = [](evutil_socket_t, short, void* paused) {
    ::evconnlistener_enable(static_cast<evconnlistener*>(paused));
  };
  if (::event_base_once(::evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume, listener,
                        &pause) == 0) {
    ::evconnlistener_disable(listener);
  }
}

void send_reply(evhttp_request* request, const HttpReply& reply) {
  auto text = std::make_unique<SharedText>(reply.text);
  const auto release = [](const void*, std::size_t, void* sent) {
    delete static_cast<SharedText*>(sent);
  };
  if (!reply.text->empty()) {
    if (::evbuffer_add_reference(::evhttp_request_get_output_buffer(request), reply.text->data(),
                                 reply.text->size(), release, text.get()) != 0) {
      throw std::bad_alloc{};
    }
    [[maybe_unused]] const SharedText* const now_libevents = text.release();
  }
  evkeyvalq* headers = ::evhttp_request_get_output_headers(request);
  ::evhttp_add_header(headers, "Content-Type", reply.content_type);
  ::evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
  ::evhttp_send_reply(request, reply.status, nullptr, nullptr);
}

}  // namespace

struct HttpServer::Loop {
  FileDescriptor socket;
  Handler handler;
  StopSignal stop;
  Owned<event_base> base{created(::event_base_new()), ::event_base_free};
  Owned<evhttp> http{created(::evhttp_new(base.get())), ::evhttp_free};
  ConnectionGuard guard{base.get()};
  evconnlistener* listener = nullptr;  ///< Owned by `http`.
  std::thread thread;

  static bufferevent* accept(event_base* /*base*/, void* self) try {
    Loop& loop = *static_cast<Loop*>(self);
    // The evicted socket is closed only in the loop's next turn, which a flood must not put off.
    if (loop.guard.make_room()) pause_accepting(loop.listener, {0, 1});
    return loop.guard.admit();
  } catch (const std::exception&) {
    return nullptr;
  }

  static void answer(evhttp_request* request, void* self) try {
    Loop& loop = *static_cast<Loop*>(self);
    loop.guard.note_request(
        ::evhttp_connection_get_bufferevent(::evhttp_request_get_connection(request)));
    if (::evhttp_request_get_command(request) != EVHTTP_REQ_GET) {
      ::evhttp_add_header(::evhttp_request_get_output_headers(request), "Allow", "GET");
      return ::evhttp_send_reply(request, HTTP_BADMETHOD, nullptr, nullptr);
    }
    const char* path = ::evhttp_uri_get_path(::evhttp_request_get_evhttp_uri(request));
    send_reply(request, loop.handler(path != nullptr ? path : ""));
  } catch (const std::exception&) {
    ::evhttp_send_error(request, HTTP_INTERNAL, nullptr);
  }

  void listen() {
    ::evhttp_set_max_headers_size(http.get(), most_header_bytes);
    ::evhttp_set_max_body_size(http.get(), most_body_bytes);
    // For any other, libevent answers 501.
    ::evhttp_set_allowed_methods(http.get(), EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_POST |
                                                 EVHTTP_REQ_PUT | EVHTTP_REQ_DELETE |
                                                 EVHTTP_REQ_OPTIONS | EVHTTP_REQ_TRACE |
                                                 EVHTTP_REQ_PATCH);
    ::evhttp_set_bevcb(http.get(), accept, this);
    ::evhttp_set_gencb(http.get(), answer, this);
    listener = created(
        ::evconnlistener_new(base.get(), nullptr, nullptr, LEV_OPT_CLOSE_ON_EXEC, 0, socket.get()));
    created(::evhttp_bind_listener(http.get(), listener));
    // Out of descriptors, the socket stays readable, and the loop would spin.
    ::evconnlistener_set_error_cb(listener, [](evconnlistener* failed, void*) {
      pause_accepting(failed, {0, 100'000});
    });
    const auto leave = [](evutil_socket_t, short, void* running) {
      ::event_base_loopbreak(static_cast<event_base*>(running));
    };
    if (::event_base_once(base.get(), stop.descriptor(), EV_READ, leave, base.get(), nullptr) !=
        0) {
      throw std::bad_alloc{};
    }
  }
};

HttpServer::HttpServer(FileDescriptor listening_socket, Handler handler)
    : loop_{new Loop{std::move(listening_socket), std::move(handler)}} {
  loop_->listen();
  // That thread blocks every signal, so a client that hangs up raises no SIGPIPE in our host.
  loop_->thread =
      start_sampling_thread([base = loop_->base.get()] { ::event_base_dispatch(base); });
}

HttpServer::~HttpServer() {
  loop_->stop.raise();
  loop_->thread.join();
  // Frees the port even if a forked child holds the socket too.
  ::shutdown(loop_->socket.get(), SHUT_RDWR);
}

}  // namespace gpuwhy

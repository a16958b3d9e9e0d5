#include "serve/sources/grpc_call.hpp"

#include <fmt/format.h>
#include <nghttp2/nghttp2.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>
#include <memory>
#include <optional>

#include "support/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::chrono::seconds grpc_timeout{5};
constexpr std::size_t most_answer_bytes = 16 << 20;
/// A message is a byte that says whether it is compressed, its length in four, and its bytes.
constexpr std::size_t grpc_prefix_size = 5;

struct GrpcExchange {
  int socket;
  std::string body;
  std::optional<std::string> status;
  std::string status_text;
  bool closed = false;
  bool too_large = false;
};

GrpcExchange& exchange_at(void* pointer) { return *static_cast<GrpcExchange*>(pointer); }

std::string_view text_at(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

ssize_t send_bytes(nghttp2_session*, const std::uint8_t* bytes, std::size_t size, int, void* to) {
  const ssize_t sent = ::send(exchange_at(to).socket, bytes, size, MSG_NOSIGNAL);
  if (sent >= 0) return sent;
  return errno == EAGAIN ? NGHTTP2_ERR_WOULDBLOCK : NGHTTP2_ERR_CALLBACK_FAILURE;
}

ssize_t give_empty_message(nghttp2_session*, std::int32_t, std::uint8_t* bytes, std::size_t room,
                           std::uint32_t* flags, nghttp2_data_source*, void*) {
  if (room < grpc_prefix_size) return NGHTTP2_ERR_CALLBACK_FAILURE;
  std::memset(bytes, 0, grpc_prefix_size);
  *flags |= NGHTTP2_DATA_FLAG_EOF;
  return grpc_prefix_size;
}

int take_header(nghttp2_session*, const nghttp2_frame*, const std::uint8_t* name,
                std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                std::uint8_t, void* to) try {
  const std::string text = shorten(text_at(value, value_size), 200);
  if (text_at(name, name_size) == "grpc-status") exchange_at(to).status = text;
  if (text_at(name, name_size) == "grpc-message") exchange_at(to).status_text = text;
  return 0;
} catch (const std::exception&) {
  return NGHTTP2_ERR_CALLBACK_FAILURE;
}

int take_data(nghttp2_session*, std::uint8_t, std::int32_t, const std::uint8_t* bytes,
              std::size_t size, void* to) try {
  GrpcExchange& exchange = exchange_at(to);
  exchange.too_large |= exchange.body.size() + size > most_answer_bytes;
  if (!exchange.too_large) exchange.body += text_at(bytes, size);
  return 0;
} catch (const std::exception&) {
  return NGHTTP2_ERR_CALLBACK_FAILURE;
}

int take_close(nghttp2_session*, std::int32_t, std::uint32_t, void* to) {
  exchange_at(to).closed = true;
  return 0;
}

void check_http2(ssize_t result) {
  if (result >= 0) return;
  throw Error{fmt::format("HTTP/2 failed: {}", ::nghttp2_strerror(static_cast<int>(result)))};
}

FileDescriptor connect_to(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) throw Error{"the path is too long for a socket"};
  path.copy(address.sun_path, path.size());
  FileDescriptor socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!socket ||
      ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw Error{error_text(errno)};
  }
  return socket;
}

using Http2Session = std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)>;

Http2Session start_http2(GrpcExchange& exchange) {
  nghttp2_session_callbacks* callbacks = nullptr;
  check_http2(::nghttp2_session_callbacks_new(&callbacks));
  ::nghttp2_session_callbacks_set_send_callback(callbacks, send_bytes);
  ::nghttp2_session_callbacks_set_on_header_callback(callbacks, take_header);
  ::nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, take_data);
  ::nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, take_close);
  nghttp2_session* session = nullptr;
  const int result = ::nghttp2_session_client_new(&session, callbacks, &exchange);
  ::nghttp2_session_callbacks_del(callbacks);
  check_http2(result);
  return {session, ::nghttp2_session_del};
}

void submit_call(nghttp2_session* session, std::string_view method) {
  const auto header = [](std::string_view name, std::string_view value) {
    // nghttp2 only copies from them.
    const auto bytes = [](std::string_view text) {
      return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
    };
    return nghttp2_nv{bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
  };
  const std::array headers{header(":method", "POST"),
                           header(":scheme", "http"),
                           header(":path", method),
                           header(":authority", "localhost"),
                           header("content-type", "application/grpc"),
                           header("te", "trailers")};
  const nghttp2_settings_entry no_push{NGHTTP2_SETTINGS_ENABLE_PUSH, 0};
  const nghttp2_data_provider request{.read_callback = give_empty_message};
  check_http2(::nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, &no_push, 1));
  check_http2(::nghttp2_submit_request(session, nullptr, headers.data(), headers.size(), &request,
                                       nullptr));
}

std::string message_of(GrpcExchange& exchange) {
  if (!exchange.status) throw Error{"the answer has no gRPC status"};
  if (exchange.status != "0") {
    throw Error{fmt::format("gRPC status {} ({})", *exchange.status, exchange.status_text)};
  }
  std::string& body = exchange.body;
  std::uint64_t size = 0;
  for (const char byte : body.substr(0, grpc_prefix_size)) {
    size = size << 8 | static_cast<unsigned char>(byte);
  }
  if (body.size() != grpc_prefix_size + size) throw Error{"the answer is not one plain message"};
  return std::move(body.erase(0, grpc_prefix_size));
}

}  // namespace

std::string call_grpc(const std::string& socket_path, std::string_view method,
                      const StopSignal& stop) {
  const SampleClock::time_point deadline = SampleClock::now() + grpc_timeout;
  const FileDescriptor socket = connect_to(socket_path);
  GrpcExchange exchange{socket.get()};
  const Http2Session session = start_http2(exchange);
  submit_call(session.get(), method);
  while (!exchange.closed) {
    check_http2(::nghttp2_session_send(session.get()));
    if (::nghttp2_session_want_read(session.get()) == 0) throw Error{"it does not speak gRPC"};
    const bool has_output = ::nghttp2_session_want_write(session.get()) != 0;
    const auto events = static_cast<short>(has_output ? POLLIN | POLLOUT : POLLIN);
    if (!stop.wait(deadline, {socket.get(), events, 0}) || SampleClock::now() >= deadline) {
      throw Error{fmt::format("no answer in {} s", grpc_timeout.count())};
    }
    std::array<std::uint8_t, 16 << 10> block;
    const ssize_t size = ::read(socket.get(), block.data(), block.size());
    if (size < 0 && errno == EAGAIN) continue;
    if (size <= 0) throw Error{"it closed the connection"};
    check_http2(::nghttp2_session_mem_recv(session.get(), block.data(), size));
    if (exchange.too_large) throw Error{"the answer is over 16 MiB"};
  }
  return message_of(exchange);
}

}  // namespace gpuwhy

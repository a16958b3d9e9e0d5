#include "serve/http/listening_socket.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>

#include "gpuwhy/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

/// Returns 0, or the errno value that stopped it.
int listen_at(const addrinfo& address, FileDescriptor& socket) {
  socket =
      FileDescriptor{::socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!socket) return errno;
  const int on = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  // Connections inherit it, so the end of a page does not wait for an acknowledgement.
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const bool listens = ::bind(socket.get(), address.ai_addr, address.ai_addrlen) == 0 &&
                       ::listen(socket.get(), SOMAXCONN) == 0;
  return listens ? 0 : errno;
}

std::uint16_t bound_port(int socket) {
  // The port lies at the same place in an IPv4 address.
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  ::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

const char* remedy_for_listening(int error) {
  if (error == EADDRINUSE) return "\nChoose another port, or 0 for any free one.";
  if (error == EACCES) return "\nChoose a port from 1024 on.";
  if (error == EADDRNOTAVAIL) return "\nChoose an address of this machine, or 0.0.0.0 for all.";
  return "";
}

}  // namespace

ListeningSocket::ListeningSocket(const std::string& address, std::uint16_t wanted_port) {
  const bool in_brackets = address.starts_with('[') && address.ends_with(']');
  const std::string host = in_brackets ? address.substr(1, address.size() - 2) : address;
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          ::getaddrinfo(host.c_str(), std::to_string(wanted_port).c_str(), &hints, &found)) {
    throw InputError{
        fmt::format("cannot listen on '{}': {}.", printable(address), ::gai_strerror(error))};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{found, ::freeaddrinfo};
  int error = listen_at(*found, socket);
  // A name may stand for an IPv6 address on a machine without IPv6.
  while ((error == EAFNOSUPPORT || error == EADDRNOTAVAIL) && found->ai_next != nullptr) {
    found = found->ai_next;
    error = listen_at(*found, socket);
  }
  const std::string shown = printable(contains(host, ":") ? "[" + host + "]" : host);
  if (error != 0) {
    throw InputError{fmt::format("cannot listen on {}:{}: {}.{}", shown, wanted_port,
                                 error_text(error), remedy_for_listening(error))};
  }
  port = bound_port(socket.get());
  url = fmt::format("http://{}:{}", shown, port);
}

}  // namespace gpuwhy

#pragma once

#include <cstdint>
#include <string>

#include "support/file_descriptor.hpp"

namespace gpuwhy {

struct ListeningSocket {
  /// Port 0 takes any free one. Throws InputError with the cause and the remedy.
  ListeningSocket(const std::string& address, std::uint16_t wanted_port);

  FileDescriptor socket;
  std::uint16_t port = 0;
  std::string url;  ///< Such as http://127.0.0.1:8002.
};

}  // namespace gpuwhy

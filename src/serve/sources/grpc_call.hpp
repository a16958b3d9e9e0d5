#pragma once

#include <string>
#include <string_view>

#include "serve/stop_signal.hpp"

namespace gpuwhy {

/// Calls a unary gRPC method with an empty request, over a Unix socket, and returns the answer's
/// message. Throws Error with the cause: also after 5 s, over 16 MiB, and once `stop` is raised.
std::string call_grpc(const std::string& socket_path, std::string_view method,
                      const StopSignal& stop);

}  // namespace gpuwhy

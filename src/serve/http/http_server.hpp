#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "support/file_descriptor.hpp"

namespace gpuwhy {

struct HttpReply {
  int status = 200;
  std::shared_ptr<const std::string> text;  ///< Shared, so that many slow readers cost one copy.
  const char* content_type = "text/plain; charset=utf-8";
};

/// Answers GET requests on a thread of its own, within fixed limits of time and size.
class HttpServer {
 public:
  /// Must not block, since every connection waits for it.
  using Handler = std::function<HttpReply(std::string_view path)>;

  HttpServer(FileDescriptor listening_socket, Handler handler);
  ~HttpServer();

 private:
  struct Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace gpuwhy

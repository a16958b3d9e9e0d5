#pragma once

#include <functional>
#include <optional>
#include <string>

#include "gpuwhy/metrics_endpoint.hpp"
#include "serve/health.hpp"
#include "serve/http/http_server.hpp"
#include "serve/machine_watch.hpp"
#include "serve/series/page.hpp"

namespace gpuwhy {

/// Throws InputError, which names the option.
void validate(const EndpointOptions& options);

/// Watches the machine, and answers /metrics and /health from what it last saw.
class Exporter {
 public:
  struct Setting {
    bool owns_driver = false;  ///< As for MachineWatch.
    /// Requests wait this long at most for the first samples, rather than find no GPU.
    std::chrono::milliseconds start_timeout{0};
    /// Adds to gpuwhy's own series. Called on any thread, and must not block.
    std::function<void(Page&)> add_series;
  };

  Exporter(const EndpointOptions& options, FileDescriptor listening_socket, Setting setting);

  std::string page() const;
  Health health() const { return health_of(watch_.state()); }

 private:
  HttpReply answer(std::string_view path);

  EndpointOptions options_;
  Setting setting_;
  MachineWatch watch_;
  // Only the server's thread uses these two.
  std::shared_ptr<const std::string> last_page_;
  SampleClock::time_point page_expires_;
  std::optional<HttpServer> server_;
};

}  // namespace gpuwhy

#include "gpuwhy/metrics_endpoint.hpp"

#include <unistd.h>

#include "serve/exporter.hpp"
#include "serve/http/listening_socket.hpp"

namespace gpuwhy {

struct MetricsEndpoint::State {
  State(const EndpointOptions& options, Exporter::Setting setting)
      : listening{options.address, options.port},
        exporter{options, std::move(listening.socket), std::move(setting)} {}

  ListeningSocket listening;
  Exporter exporter;
  pid_t owner = ::getpid();

  /// A forked child has none of the threads, and perhaps a mutex that one of them held.
  bool in_forked_child() const { return ::getpid() != owner; }
};

MetricsEndpoint::MetricsEndpoint(const EndpointOptions& options) {
  validate(options);
  const auto add_count = [this](Page& page) {
    page.counter("gpuwhy_operations_total", "The work that the program has counted.", {},
                 operations_.load(std::memory_order_relaxed));
  };
  state_ = std::make_unique<State>(options, Exporter::Setting{.add_series = add_count});
}

MetricsEndpoint::~MetricsEndpoint() {
  if (state_->in_forked_child()) {
    [[maybe_unused]] const State* const abandoned = state_.release();
  }
}

std::uint16_t MetricsEndpoint::port() const { return state_->listening.port; }

std::string MetricsEndpoint::page() const {
  return state_->in_forked_child() ? "" : state_->exporter.page();
}

}  // namespace gpuwhy

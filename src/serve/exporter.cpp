#include "serve/exporter.hpp"

#include "serve/series/series.hpp"

namespace gpuwhy {
namespace {

/// A page is reused this long, so a flood of scrapes costs no more than sending it.
constexpr std::chrono::milliseconds longest_page_life{100};

HttpReply plain_reply(int status, std::string text) {
  return {status, std::make_shared<const std::string>(std::move(text))};
}

}  // namespace

void validate(const EndpointOptions& options) {
  options.metrics.validate();
  if (options.names == MetricsNames{false, false, false}) {
    throw InputError{"the metrics names must include one of triton, dcgm and gpuwhy"};
  }
}

Exporter::Exporter(const EndpointOptions& options, FileDescriptor listening_socket, Setting setting)
    : options_{options}, setting_{std::move(setting)}, watch_{options, setting_.owns_driver} {
  if (setting_.start_timeout.count() > 0) watch_.await_samples(setting_.start_timeout);
  server_.emplace(std::move(listening_socket),
                  [this](std::string_view path) { return answer(path); });
}

std::string Exporter::page() const {
  const MachineState machine = watch_.state();
  Page page;
  if (options_.names.triton) add_triton_series(page, machine);
  if (options_.names.dcgm) add_dcgm_series(page, machine);
  if (options_.names.gpuwhy) {
    add_device_series(page, machine);
    add_usage_series(page, machine, std::chrono::seconds{options_.idle_after_s});
    if (setting_.add_series) setting_.add_series(page);
  }
  return page.text();
}

HttpReply Exporter::answer(std::string_view path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  if (path == "/health") {
    const Health now = health();
    return plain_reply(now.failing ? 503 : 200, now.text());
  }
  if (path != "/metrics") {
    return plain_reply(path.empty() ? 200 : 404, "gpuwhy serves /metrics and /health.\n");
  }
  if (!last_page_ || SampleClock::now() >= page_expires_) {
    last_page_ = std::make_shared<const std::string>(page());
    const std::chrono::milliseconds interval(options_.metrics.metrics_interval_ms);
    page_expires_ = SampleClock::now() + std::min(interval / 2, longest_page_life);
  }
  return {200, last_page_, "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace gpuwhy

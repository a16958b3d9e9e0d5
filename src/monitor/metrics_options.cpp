#include "gpuwhy/metrics_options.hpp"

#include <fmt/format.h>

#include <ostream>

#include "gpuwhy/error.hpp"

namespace gpuwhy {

void MetricsOptions::validate() const {
  if (metrics_interval_ms >= min_interval_ms && metrics_interval_ms <= max_interval_ms) return;
  throw InputError{
      fmt::format("the metrics interval must be from {} ms to a day ({} ms), not {} ms",
                  min_interval_ms, max_interval_ms, metrics_interval_ms)};
}

std::ostream& operator<<(std::ostream& stream, const MetricsOptions& options) {
  return stream << fmt::format(
             "MetricsOptions{{allow_metrics={}, allow_gpu_metrics={}, allow_cpu_metrics={}, "
             "metrics_interval_ms={}}}",
             options.allow_metrics, options.allow_gpu_metrics, options.allow_cpu_metrics,
             options.metrics_interval_ms);
}

}  // namespace gpuwhy

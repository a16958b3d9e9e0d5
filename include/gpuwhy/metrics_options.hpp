#pragma once

#include <cstdint>
#include <iosfwd>

namespace gpuwhy {

/// What is sampled, and how often. A source that is switched off is never loaded or read.
struct MetricsOptions {
  static constexpr std::uint64_t min_interval_ms = 10;
  static constexpr std::uint64_t max_interval_ms = 24ULL * 60 * 60 * 1000;

  bool allow_metrics = true;  ///< False switches the next two off, whatever they say.
  bool allow_gpu_metrics = true;
  bool allow_cpu_metrics = true;
  std::uint64_t metrics_interval_ms = 2000;

  bool samples_gpus() const { return allow_metrics && allow_gpu_metrics; }
  bool samples_cpu() const { return allow_metrics && allow_cpu_metrics; }

  /// Throws InputError for an interval below 10 ms or above a day.
  void validate() const;

  bool operator==(const MetricsOptions&) const = default;
};

std::ostream& operator<<(std::ostream& stream, const MetricsOptions& options);

}  // namespace gpuwhy

#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gpuwhy/metrics_options.hpp"
#include "gpuwhy/performance_stats.hpp"

namespace gpuwhy {

/// What this process and its descendants have used of the host.
struct HostUsage {
  std::optional<double> cpu_s;
  std::optional<std::uint64_t> peak_rss_bytes;

  bool operator==(const HostUsage&) const = default;
};

/// Samples in the background for as long as it lives. Every member is thread-safe.
/// A driver that is absent, fails or hangs makes figures unknown; it is never an exception.
class Monitor {
 public:
  /// Returns without waiting for the driver. Throws InputError for options that are not valid.
  explicit Monitor(const MetricsOptions& options = {});
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor();

  /// Adds to the work done, from which `throughput` comes.
  void count(std::uint64_t operations = 1) noexcept {
    operations_.fetch_add(operations, std::memory_order_relaxed);
  }

  /// The figures since construction, for the GPUs that this process tree has used; where that
  /// cannot be told, for those that CUDA shows it. Waits up to 2 s if it needs a newer sample.
  PerformanceStats stats() const;

  /// Why GPU figures are unknown or are not this process tree's alone, with remedies.
  std::vector<std::string> notes() const;

  /// Since construction. Absent where CPU metrics are switched off.
  HostUsage host_usage() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
  std::atomic<std::uint64_t> operations_{0};
};

}  // namespace gpuwhy

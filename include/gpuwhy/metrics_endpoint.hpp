#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "gpuwhy/metrics_options.hpp"

namespace gpuwhy {

/// Whose names the figures are served under.
struct MetricsNames {
  bool triton = true;  ///< nv_*
  bool dcgm = true;    ///< DCGM_FI_*
  bool gpuwhy = true;  ///< gpuwhy_*

  bool operator==(const MetricsNames&) const = default;
};

// The braces let a designated initialiser leave fields out under -Wextra.
struct EndpointOptions {
  MetricsOptions metrics{};
  std::string address = "127.0.0.1";
  std::uint16_t port = 8002;  ///< 0 takes any free port.
  MetricsNames names{};
  /// How long a GPU must be held without work to be flagged.
  std::uint32_t idle_after_s = 600;
  /// Kubelet's pod-resources socket. Empty: kubelet is not asked.
  std::string kubelet_socket{};
  /// The folder in which a Slurm prolog lists each job's GPUs. Empty: none.
  std::string slurm_allocations{};

  bool operator==(const EndpointOptions&) const = default;
};

/// Serves /metrics and /health as `gpuwhy serve` does, on threads of its own, for as long as it
/// lives. Every member is thread-safe. A driver that is absent, fails or hangs is no exception.
class MetricsEndpoint {
 public:
  /// Returns without waiting for the driver. Throws InputError for options that are not valid, and
  /// if it cannot listen.
  explicit MetricsEndpoint(const EndpointOptions& options = {});
  MetricsEndpoint(const MetricsEndpoint&) = delete;
  MetricsEndpoint& operator=(const MetricsEndpoint&) = delete;
  ~MetricsEndpoint();

  std::uint16_t port() const;

  /// Adds to the counter gpuwhy_operations_total.
  void count(std::uint64_t operations = 1) noexcept {
    operations_.fetch_add(operations, std::memory_order_relaxed);
  }

  /// What a scrape would get now. Empty in a forked child.
  std::string page() const;

 private:
  struct State;
  std::atomic<std::uint64_t> operations_{0};
  std::unique_ptr<State> state_;
};

}  // namespace gpuwhy

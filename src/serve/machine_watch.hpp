#pragma once

#include <chrono>
#include <list>
#include <mutex>
#include <optional>

#include "gpuwhy/metrics_endpoint.hpp"
#include "monitor/gpu/gpu_sampler.hpp"
#include "serve/machine_state.hpp"
#include "serve/repeated_task.hpp"
#include "serve/sources/slurm_numbers.hpp"

namespace gpuwhy {

/// Keeps a MachineState up to date. Each source has a thread, so none can hold up another.
class MachineWatch {
 public:
  /// `owns_driver` says that nothing else in this process uses NVML, so it may be loaded anew.
  MachineWatch(const EndpointOptions& options, bool owns_driver);

  /// Waits at most `limit` for a sample of each GPU.
  void await_samples(std::chrono::milliseconds limit);

  /// Calls no driver, and waits for no source.
  MachineState state() const;

 private:
  /// Gives nothing where the source is not present, and throws Error where it fails.
  using AllocationReader = std::function<std::optional<std::vector<Allocation>>(const StopSignal&)>;

  void watch_host(std::chrono::milliseconds interval);
  void watch_allocations(const std::string& source, const std::string& path,
                         std::chrono::milliseconds interval, const AllocationReader& read);
  void set_allocations(const std::string& source, std::vector<Allocation> allocations);
  void join_allocations();
  void add(const GpuSample& sample);

  mutable std::mutex mutex_;
  MachineState state_;  ///< Without its devices.
  std::map<std::string, std::vector<Allocation>> allocations_by_source_;
  SlurmNumbers slurm_numbers_;
  /// By index, for the GPUs whose last sample failed: how, and why.
  std::map<int, std::pair<GpuStatus, std::string>> troubles_;

  // Last, so that their threads stop before what they use is destroyed.
  std::optional<GpuSampler> gpus_;
  std::list<RepeatedTask> tasks_;
};

}  // namespace gpuwhy

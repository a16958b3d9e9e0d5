#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/samples.hpp"
#include "serve/gpu_history.hpp"
#include "serve/sources/allocation.hpp"

namespace gpuwhy {

/// All that a page is made from.
struct MachineState {
  std::string hostname;
  std::optional<HostSample> host;
  GpuSnapshot devices;
  GpuHistories histories;
  std::vector<Allocation> allocations;
  /// For kubelet and Slurm's folder where they are in use: why the last reading failed, or empty.
  std::map<std::string, std::string> allocation_problems;

  const GpuHistory& history_of(const GpuSample& gpu) const {
    static const GpuHistory none;
    const auto found = histories.find(gpu.identity.uuid);
    return found != histories.end() ? found->second : none;
  }
};

}  // namespace gpuwhy

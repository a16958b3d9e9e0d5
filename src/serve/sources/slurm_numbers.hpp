#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/samples.hpp"
#include "serve/sources/allocation.hpp"

namespace gpuwhy {

/// The numbers in SLURM_JOB_GPUS. Without MIG they are NVML's indices. With it, each instance takes
/// a number, in an order that depends on Slurm's configuration.
class SlurmNumbers {
 public:
  /// Learns how a GPU is divided. True if that is news.
  bool update(const GpuSample& gpu);

  /// Under MIG, replaces each number with a UUID, or with "" where its device cannot be told.
  std::vector<Allocation> resolve(std::vector<Allocation> allocations) const;

 private:
  struct Layout {
    bool has_mig = false;
    int minor_number = 0;
    std::vector<std::string> uuids;  ///< The GPU's own, or its instances'.

    bool operator==(const Layout&) const = default;
  };

  std::map<std::string, std::string> uuids_by_number() const;

  std::map<int, Layout> layouts_;  ///< By NVML's index.
};

}  // namespace gpuwhy

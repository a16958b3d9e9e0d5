#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/samples.hpp"
#include "serve/sources/allocation.hpp"

namespace gpuwhy {

/// What can be given to someone: a whole GPU, or under MIG one GPU instance. It points into the
/// GpuSample that it was made from.
struct GpuPart {
  const MigInstance* instance = nullptr;  ///< The first of its compute instances.
  const GpuMemory* memory = nullptr;
  const ActivityWindow* activity = nullptr;
  std::vector<const GpuProcess*> processes;
  std::set<Workload> holders;

  /// Both are empty for a whole GPU.
  std::string instance_id() const;
  std::string profile() const;  ///< Such as 1g.10gb.
};

/// A device is named by its UUID, `MIG-GPU-UUID/GI/CI`, `nvidiaMINOR`, `nvidiaMINOR/giGI` or NVML's
/// index. A replica's suffix, `::N` or `/vgpuN`, is ignored.
std::vector<GpuPart> parts_of(const GpuSample& gpu, const std::vector<Allocation>& allocations);

}  // namespace gpuwhy

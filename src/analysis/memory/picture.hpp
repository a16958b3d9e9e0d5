#pragma once

#include "analysis/memory/levels.hpp"
#include "model/report/memory.hpp"

namespace gpuwhy {

/// What fills one GPU at one time.
struct MemoryPicture {
  std::vector<MemoryPart> parts;  ///< Largest first.
  std::optional<std::uint64_t> capacity;
  std::uint64_t of_others = 0;
  std::uint64_t of_model = 0;     ///< Parameters, gradients and optimizer state.
  std::uint64_t of_siblings = 0;  ///< The job's processes, without the largest.

  std::uint64_t bytes() const;
};

/// PyTorch's tensors are those of the largest count within `counted`.
MemoryPicture read_picture(const EventSource& source, GpuId gpu, Nanos time,
                           const LevelSeries& allocated, Interval counted);

}  // namespace gpuwhy

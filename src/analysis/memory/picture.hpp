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
  /// What a count of tensors leaves unexplained. 0 without one.
  std::uint64_t of_activations = 0;

  std::uint64_t bytes() const;
};

/// PyTorch's tensors are those of the largest count within `counted`. `allocator` is what PyTorch
/// said of about that time, if anything.
MemoryPicture read_picture(const EventSource& source, GpuId gpu, Nanos time,
                           const LevelSeries& allocated, Interval counted,
                           const std::optional<AllocatorState>& allocator = {});

}  // namespace gpuwhy

#pragma once

#include <optional>

#include "model/events.hpp"

namespace gpuwhy {

/// Stored in recordings.
enum class Allocator : std::uint8_t { pytorch, jax, cupy };

/// What a framework's own allocator said as its process exited: in the error that ended the
/// process, or else of its peak on one GPU.
struct AllocatorState {
  Nanos start = 0;
  std::optional<std::uint64_t> requested;
  std::optional<std::uint64_t> in_use;
  std::optional<std::uint64_t> unused;  ///< Taken from CUDA, but not handed out.
  std::optional<std::uint64_t> limit;   ///< That the job has set for it.
  StackId stack = 0;                    ///< Of the error.
  /// Of an error in a forward pass that keeps its activations: the layer, from 1, and their number.
  std::uint32_t layer = 0;
  std::uint32_t layers = 0;
  ProcessId process = 0;
  GpuId gpu = 0;
  Allocator allocator = Allocator::pytorch;
  bool is_error = false;
  bool is_gpu_known = false;

  static constexpr TableNumber table = 24;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.gpu);
    column(10, row.is_gpu_known);
    column(11, row.allocator);
    column(12, row.is_error);
    column(13, row.requested);
    column(14, row.in_use);
    column(15, row.unused);
    column(16, row.limit);
    column(17, row.stack);
    column(18, row.layer);
    column(19, row.layers);
  }
  bool make_known() { return allocator <= Allocator::cupy; }
  bool operator==(const AllocatorState&) const = default;
};

}  // namespace gpuwhy

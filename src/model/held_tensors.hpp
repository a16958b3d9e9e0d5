#pragma once

#include "model/events.hpp"

namespace gpuwhy {

/// Stored in recordings. A storage that has several roles counts for the first.
enum class TensorRole : std::uint8_t { parameter, gradient, optimizer_state, variable };

/// PyTorch's tensors on a GPU that a process's variables lead to. The rows that share a `start` are
/// one count.
struct HeldTensors {
  Nanos start = 0;
  std::uint64_t bytes = 0;  ///< Of their storages.
  std::uint32_t tensors = 0;
  std::uint32_t with_graph = 0;  ///< Those that keep an autograd graph, whose size is unknown.
  NameId name = 0;               ///< Of a variable, such as "self.losses".
  ProcessId process = 0;
  GpuId gpu = 0;
  TensorRole role = TensorRole::variable;

  static constexpr TableNumber table = 21;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.gpu);
    column(10, row.role);
    column(11, row.name);
    column(12, row.bytes);
    column(13, row.tensors);
    column(14, row.with_graph);
  }
  bool make_known() { return role <= TensorRole::variable; }
  bool operator==(const HeldTensors&) const = default;
};

}  // namespace gpuwhy

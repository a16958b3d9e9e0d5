#pragma once

#include "model/events.hpp"

namespace gpuwhy {

enum class WorkerState : std::uint8_t { sleeping, running, disk_wait };

/// Where the main thread of a Python process was that descends from `process` and uses no CUDA,
/// such as a data loader's worker. A process's workers are sampled by turns.
struct WorkerSample {
  Nanos start = 0;
  StackId stack = 0;
  std::uint32_t pid = 0;
  ProcessId process = 0;
  WorkerState state = WorkerState::sleeping;

  static constexpr TableNumber table = 14;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.pid);
    column(10, row.stack);
    column(11, row.state);
  }
  bool make_known() { return state <= WorkerState::disk_wait; }
  bool operator==(const WorkerSample&) const = default;
};

}  // namespace gpuwhy

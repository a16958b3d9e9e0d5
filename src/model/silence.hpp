#pragma once

#include "model/events.hpp"

namespace gpuwhy {

/// A look at a process that has launched nothing for a second or more. When it launches again, a
/// last row has a `length` of 0.
struct Silence {
  Nanos start = 0;
  Nanos length = 0;            ///< So far.
  Nanos limit = 0;             ///< From this length on, it may be a hang.
  Nanos cpu = 0;               ///< These four: since the process began.
  Nanos core_wait = 0;         ///< In which its main thread was ready to run, and had no core.
  Nanos helpers_cpu = 0;       ///< Of its descendants that use no CUDA.
  std::uint64_t io_bytes = 0;  ///< With theirs.
  ProcessId process = 0;
  bool in_cuda = false;  ///< A thread is inside a CUDA call.
  bool has_launched = false;

  static constexpr TableNumber table = 16;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.length);
    column(10, row.limit);
    column(11, row.cpu);
    column(12, row.io_bytes);
    column(13, row.in_cuda);
    column(14, row.helpers_cpu);
    column(15, row.has_launched);
    column(16, row.core_wait);
  }
  bool make_known() { return length >= 0 && length < max_time && limit >= 0; }
  bool operator==(const Silence&) const = default;
};

/// A Python process got a signal that ends it, such as SIGSEGV.
struct Crash {
  Nanos start = 0;
  StackId stack = 0;  ///< Of the thread that got it or, if that runs no Python, of the main thread.
  ProcessId process = 0;
  std::uint8_t signal = 0;
  bool in_python_thread = false;

  static constexpr TableNumber table = 17;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.signal);
    column(10, row.stack);
    column(11, row.in_python_thread);
  }
  bool operator==(const Crash&) const = default;
};

}  // namespace gpuwhy

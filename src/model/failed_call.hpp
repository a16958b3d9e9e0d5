#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "model/events.hpp"

namespace gpuwhy {

/// An error after which a process cannot use CUDA again. The runtime and the driver share the
/// codes.
struct StickyError {
  std::uint32_t code;
  std::string_view what;
  bool is_of_hardware = false;
};

constexpr std::uint32_t out_of_memory_error = 2;
constexpr std::uint32_t assert_error = 710;
constexpr std::uint32_t launch_timeout_error = 702;

/// From cuda.h.
constexpr StickyError sticky_errors[]{
    {214, "an uncorrectable ECC error", true},
    {220, "an uncorrectable NVLink error", true},
    {226, "a bad access to a peer's memory, or a contained error"},
    {700, "an illegal memory access"},
    {launch_timeout_error, "the driver's time limit"},
    {assert_error, "a device-side assert"},
    {714, "a stack error"},
    {715, "an illegal instruction"},
    {716, "a misaligned address"},
    {717, "an address in the wrong memory space"},
    {718, "an invalid program counter"},
    {719, "an unspecified launch failure"},
    {721, "tensor memory that it did not free"}};

/// Null for any other code.
constexpr const StickyError* find_sticky_error(std::uint32_t code) {
  const auto* found = std::ranges::find(sticky_errors, code, &StickyError::code);
  return found != std::end(sticky_errors) ? found : nullptr;
}

/// A CUDA call that found too little GPU memory, or the first that returned a sticky error. When a
/// process launches a kernel again after the former, a row has an `error` of 0.
struct FailedCall {
  Nanos start = 0;
  std::uint64_t bytes = 0;  ///< That it asked for. 0 where unknown.
  std::uint32_t error = 0;
  NameId name = 0;
  Correlation correlation = 0;
  ProcessId process = 0;
  GpuId gpu = 0;
  bool is_gpu_known = false;

  static constexpr TableNumber table = 19;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.error);
    column(10, row.name);
    column(11, row.bytes);
    column(12, row.gpu);
    column(13, row.is_gpu_known);
  }
  bool operator==(const FailedCall&) const = default;
};

/// Launches that the tracer names itself, with or without a trace window: either one whose stack
/// was sampled, or those of one kernel or graph that no synchronize has seen finish. The rows of
/// the latter kind that share a `start` are a whole list, made at a sticky error or in a long wait.
struct LoggedLaunch {
  Nanos start = 0;
  std::uint64_t subject = 0;     ///< Tells a process's kernels and graphs apart. 0 where unknown.
  std::uint32_t unfinished = 0;  ///< How many. 0 for a sampled launch.
  NameId name = 0;               ///< Of an unfinished kernel.
  Correlation correlation = 0;   ///< Of the last of them.
  ProcessId process = 0;
  bool is_graph = false;
  bool is_list_cut = false;  ///< Older launches may be unfinished too.

  static constexpr TableNumber table = 20;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.subject);
    column(10, row.unfinished);
    column(11, row.name);
    column(12, row.is_graph);
    column(13, row.is_list_cut);
  }
  bool operator==(const LoggedLaunch&) const = default;
};

}  // namespace gpuwhy

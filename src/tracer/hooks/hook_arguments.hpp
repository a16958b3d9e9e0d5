#pragma once

#include <optional>

#include "tracer/hooks/driver_hooks.hpp"

// What is read from a hooked call. Each gives nothing for other functions.
namespace gpuwhy {

CUfunction launched_function(const HookedCall& call);
CUgraphExec launched_graph(const HookedCall& call);

/// The stream of work that leaves no record, and may wait for the host. Never null.
std::optional<CUstream> stream_of_host_wait(const HookedCall& call);

/// That of a synchronize, if the call names one.
std::optional<CUcontext> named_context(const HookedCall& call);

/// 1 for a capture that the call has begun, and -1 for one that it has ended.
int change_in_captures(const HookedCall& call);

struct Allocation {
  std::uint64_t address = 0;  ///< Or the handle of physical memory.
  std::uint64_t bytes = 0;
  MemoryKind kind = MemoryKind::device;
  std::optional<CUdevice> device;  ///< Else that of the current context.
  CUstream stream = CU_STREAM_LEGACY;
};

/// For a call that has succeeded.
std::optional<Allocation> allocation_of(const HookedCall& call);
std::optional<std::uint64_t> released_address(const HookedCall& call);

}  // namespace gpuwhy

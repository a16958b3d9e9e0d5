#pragma once

#include <string_view>

#include "model/events.hpp"

namespace gpuwhy {

/// A CUDA function's name without its version and per-thread-stream suffixes.
std::string_view plain_call_name(std::string_view name);

/// What a function of CUDA's runtime or driver API does, or its twin in HIP. The tracer records all
/// but `other`.
CallKind classify_call(std::string_view name);

constexpr bool submits_work(CallKind kind) {
  return kind >= CallKind::launch && kind <= CallKind::memset;
}

constexpr bool launches_kernels(CallKind kind) {
  return kind == CallKind::launch || kind == CallKind::graph_launch;
}

/// For a call of the kind `allocation`.
bool releases_memory(std::string_view name);

}  // namespace gpuwhy

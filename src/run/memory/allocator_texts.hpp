#pragma once

#include <span>

#include "model/allocator_state.hpp"
#include "run/stacks/python_code.hpp"

namespace gpuwhy {

/// A row whose `gpu` is CUDA's ordinal, and its stack.
struct ReportedAllocatorState {
  AllocatorState row;
  PythonStack stack;
};

/// Reads what a Python process tells as it exits. An error that is not a known allocator's on a GPU
/// gives nothing. Of a message, only the sizes are kept.
std::vector<ReportedAllocatorState> read_allocator_texts(std::span<const std::string> texts);

}  // namespace gpuwhy

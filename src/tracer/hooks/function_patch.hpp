#pragma once

#include <span>

namespace gpuwhy {

struct FunctionPatch {
  void* function;
  void* replacement;
  void** original;  ///< Is set to code that does what `function` did.
};

/// Makes each function of one library begin with a jump to its replacement, which reaches callers
/// that have its address already. No thread may be inside them. False, with none of them changed,
/// if one begins with an unknown instruction, or if the system forbids it.
bool patch_functions(std::span<const FunctionPatch> patches);

}  // namespace gpuwhy

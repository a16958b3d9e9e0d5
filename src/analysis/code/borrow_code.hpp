#pragma once

#include "analysis/code/code_sample.hpp"

namespace gpuwhy {

/// Only some launches of a recording have a stack or an operator, and none inside a graph has its
/// own. But steps repeat, so an operation gets the code of one that is like it: the same kernel and
/// grid, after the same kernels. docs/efficiency.md says how often that is right.
void borrow_code(std::span<CodeOp> ops, const Catalog& file);

}  // namespace gpuwhy

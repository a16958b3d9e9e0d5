#pragma once

#include "analysis/code/code_sample.hpp"
#include "analysis/efficiency/kernel_role.hpp"

namespace gpuwhy {

/// XLA runs a module as a CUDA graph, whose kernels lie in no range of their own. This gives each
/// the range in which its node was made.
void name_xla_graph_kernels(std::span<CodeOp> ops, const EventSource& source,
                            KernelTraitsTable& traits);

}  // namespace gpuwhy

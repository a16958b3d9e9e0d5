#pragma once

#include <map>
#include <span>

#include "analysis/efficiency/kernel_role.hpp"
#include "analysis/efficiency/waste.hpp"

namespace gpuwhy {

struct StreamKernel {
  KernelTraits traits;
  NameId name = 0;
  Nanos ns = 0;
  Waste* waste = nullptr;
  bool is_single_product = false;  ///< As in MatrixWork, where shapes are known.
};

/// Sets the waste of one stream's kernels, from their names and order alone. docs/efficiency.md
/// states what each fix is assumed to leave.
void mark_stream_waste(std::span<const StreamKernel> kernels);

/// The same for GpuOps with a `waste`, in the order in which each stream ran them.
template <class Op>
void mark_waste(std::span<Op> ops, KernelTraitsTable& traits) {
  std::map<std::tuple<ProcessId, GpuId, std::uint32_t>, std::vector<StreamKernel>> streams;
  for (Op& op : ops) {
    const bool is_kernel = op.kind == OpKind::kernel;
    // Operators set and copy their own buffers. Nothing is fused across any other copy.
    if (op.kind == OpKind::memset || op.direction == CopyDirection::device_to_device) continue;
    StreamKernel kernel{is_kernel ? traits[op.name] : KernelTraits{}, op.name, op.end - op.start,
                        &op.waste};
    if constexpr (requires { op.rate; }) kernel.is_single_product = op.rate.is_single_product;
    streams[{op.process, op.gpu, op.stream}].push_back(kernel);
  }
  for (const auto& [stream, kernels] : streams) mark_stream_waste(kernels);
}

}  // namespace gpuwhy

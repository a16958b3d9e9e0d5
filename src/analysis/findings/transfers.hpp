#pragma once

#include "analysis/findings/diagnosis.hpp"

namespace gpuwhy {

/// What pinned copies reach over 16 lanes of PCIe 4 and 5, in bytes a nanosecond.
constexpr double pcie4_rate = 24;
constexpr double pcie5_rate = 55;

/// The chosen large copies are pinned, and run beside the kernels. The host waits for none.
template <class IsChosen>
void overlap_transfers(Graph& job, const IsChosen& is_chosen) {
  double by_direction[2] = {};
  job.remove([&](const Node& node) {
    const bool is_large =
        node.kind == CostKind::pinned_transfer || node.kind == CostKind::pageable_transfer;
    if (!is_large || !is_chosen(node)) return false;
    if (node.role == Node::op)
      by_direction[node.is_upload] += std::min(node.length, node.bytes / pcie5_rate);
    return !node.is_host(IdleCause::launch);
  });
  job.run_in_background(std::max(by_direction[0], by_direction[1]));
}

/// Whether the pageable copies are mostly made within this activity, such as a save.
bool copies_are_of(const Summary& run, Activity activity);

/// If most of the copied bytes were on the GPU already, the fix is to leave them there. That
/// becomes the hopeful assumption, since the tracer compares only a sample of the bytes.
void add_repeated_uploads(const Summary& run, CostKind kind, Diagnosis& found);

}  // namespace gpuwhy

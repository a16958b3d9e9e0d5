#include <fmt/format.h>

#include "analysis/findings/diagnosis.hpp"
#include "analysis/findings/limits.hpp"
#include "analysis/findings/transfers.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_copy_bound(const Summary& run) {
  const Cost& copies = run.profile[CostKind::pinned_transfer];
  // Kernels can hide only as much copying as they take themselves; the rest must shrink.
  const bool can_hide = run.profile.compute_ns() * 2 > copies.ns;
  const char* move_less =
      lacks_gpu_memory(run) ? "Move less, or send it in a smaller type."
                            : "Move less: keep the data on the GPU, or send it in a smaller type.";
  Diagnosis found{
      {"copy-bound", "Copies to and from the host hold up the kernels", run.place_of(copies),
       fmt::format("Moving {} takes {} in which no kernel runs.", transfer_volume(copies),
                   time_lost(run.profile, copies, copies.ns)),
       can_hide ? "Copy on a second stream, one batch ahead, so that copies overlap kernels."
                : move_less},
      {CostKind::pinned_transfer},
      run.profile.share(copies.ns),
      [](Graph& job) { job.scale(0.5, CostKind::pinned_transfer); },
      [=](Graph& job) {
        if (!can_hide) job.scale(0, CostKind::pinned_transfer);
        overlap_transfers(job,
                          [](const Node& node) { return node.kind == CostKind::pinned_transfer; });
      }};
  add_repeated_uploads(run, CostKind::pinned_transfer, found);
  return found;
}

}  // namespace gpuwhy

#include <fmt/format.h>

#include "analysis/findings/advice.hpp"
#include "analysis/findings/diagnosis.hpp"
#include "analysis/findings/transfers.hpp"
#include "support/units.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_pageable_copies(const Summary& run) {
  const Cost& copies = run.profile[CostKind::pageable_transfer];
  const Cost& staging = run.profile.idle[IdleCause::pageable_copy];
  if (is_stragglers(run, IdleCause::pageable_copy) || copies.count == 0 ||
      copies_are_of(run, Activity::checkpoint) || copies_are_of(run, Activity::logging))
    return std::nullopt;
  const double lost_ns = copies.ns + staging.recurring_ns();
  // Such as a model that is moved back to the host once it is trained.
  const bool is_beside_steps = copies.steps == 0 && run.lead() != nullptr && run.lead()->steps;
  if (is_beside_steps && lost_ns < second) return std::nullopt;
  const Place place = run.place_of(copies);
  Diagnosis found{
      {"pageable-copy", "Copies go through pageable memory",
       place.where.empty() ? run.place_of(staging) : place,
       fmt::format("Moving {} keeps kernels waiting for {}: {}.", transfer_volume(copies),
                   time_lost(run.profile, copies, lost_ns),
                   format_bandwidth(copies.bytes * second / lost_ns)),
       run.runs_python
           ? "Keep the data in pinned memory, and copy it without waiting."
           : "Allocate the host buffer with cudaMallocHost and copy with cudaMemcpyAsync."},
      {CostKind::pageable_transfer, IdleCause::pageable_copy},
      run.profile.share(lost_ns),
      [](Graph& job) {
        job.scale(0, IdleCause::pageable_copy);
        for (Node& node : job.nodes) {
          if (node.is_op(CostKind::pageable_transfer))
            node.length = std::min(node.length, node.bytes / pcie4_rate);
        }
      },
      [](Graph& job) {
        overlap_transfers(
            job, [](const Node& node) { return node.kind == CostKind::pageable_transfer; });
      }};
  advise(run, copies, found.finding);
  add_repeated_uploads(run, CostKind::pageable_transfer, found);
  return found;
}

}  // namespace gpuwhy

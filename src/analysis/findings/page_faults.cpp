#include <fmt/format.h>

#include "analysis/findings/diagnosis.hpp"
#include "analysis/findings/transfers.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_page_faults(const Summary& run) {
  Cost faults = run.profile[CostKind::page_fault];
  if (faults.count == 0) return std::nullopt;
  // Pages move while their kernel runs, so they are in no one loop's time.
  faults.steps = run.profile[CostKind::compute].steps;
  return Diagnosis{{"page-faults", "Unified memory moves on page faults", run.place_of(faults),
                    fmt::format("Migrating {} takes {}, and what touched those pages waits.",
                                transfer_volume(faults),
                                time_lost(run.profile, faults, run.profile.all_faults_ns)),
                    "Move the data ahead of its use with cudaMemPrefetchAsync, or keep the host "
                    "from touching it between kernels."},
                   {CostKind::page_fault},
                   run.profile.share(run.profile.all_faults_ns),
                   // Only the migrations' own time is saved, and a prefetch takes its place.
                   [](Graph& job) {
                     for (Node& node : job.nodes) {
                       if (node.migration_ns > 0)
                         node.length -= std::max(0.0, node.migration_ns - node.bytes / pcie4_rate);
                     }
                   },
                   // All the time from a first fault to the last goes, but for a prefetch.
                   [](Graph& job) {
                     for (Node& node : job.nodes)
                       node.length -= std::max(0.0, node.fault_ns - node.bytes / pcie5_rate);
                   }};
}

}  // namespace gpuwhy

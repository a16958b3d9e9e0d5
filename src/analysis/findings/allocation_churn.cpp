#include <fmt/format.h>

#include "analysis/findings/allocation.hpp"
#include "analysis/findings/findings.hpp"
#include "analysis/findings/gain.hpp"

namespace gpuwhy {

Nanos churn_time(const SteadyState& steady) {
  // The correction for windows of tracing may have lowered the idle time.
  return std::min(steady.recurring_allocation, steady.time.idle[IdleCause::allocation]);
}

Speedup speedup_without_allocations(const SteadyState& steady) {
  const double allocating = steady.share(churn_time(steady));
  // Freeing drains the queue, which exposes the launches that follow.
  const double around = steady.idle_share(IdleCause::launch) + steady.idle_share(IdleCause::tracer);
  return speedup_from_saving(0.7 * allocating, allocating + std::min(allocating, around),
                             Likely::most);
}

std::optional<Finding> find_allocation_churn(const Summary& run) {
  if (is_stragglers(run, IdleCause::allocation) || nearly_full_gpu(run)) return std::nullopt;
  const SteadyState& steady = run.steady;
  return Finding{"allocation-churn",
                 "Memory is allocated and freed over and over",
                 steady.places[IdleCause::allocation],
                 fmt::format("Idle {}, in {} around calls that allocate or free.",
                             time_lost(steady, churn_time(steady)),
                             how_often(steady, steady.gap_counts[IdleCause::allocation], "gap")),
                 run.runs_python
                     ? "Let the allocator keep its cache: no empty_cache() in the loop. If shapes "
                       "vary, set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."
                     : "Allocate once, outside the loop, or use cudaMallocAsync with a pool that "
                       "keeps its memory.",
                 speedup_without_allocations(steady)};
}

}  // namespace gpuwhy

#include <fmt/format.h>

#include "analysis/findings/advice.hpp"
#include "analysis/findings/allocation.hpp"
#include "analysis/findings/diagnosis.hpp"

namespace gpuwhy {

Diagnosis diagnose_allocations(const Summary& run) {
  const Cost& churn = run.profile.idle[IdleCause::allocation];
  Diagnosis found{
      {"allocation-churn", "Memory is allocated and freed over and over", run.place_of(churn),
       fmt::format("Idle {}, in {} around calls that allocate or free.",
                   time_lost(run.profile, churn, churn.recurring_ns()),
                   how_often(churn, churn.count, "gap")),
       run.runs_python ? "Allocate once, outside the loop, and let the allocator keep its cache."
                       : "Allocate once, outside the loop, or use cudaMallocAsync with a pool that "
                         "keeps its memory."},
      {IdleCause::allocation},
      run.profile.share(churn.recurring_ns()),
      [](Graph& job) { job.scale(0, IdleCause::allocation); },
      // Freeing also drains the queue, which exposes the launches that follow.
      [](Graph& job) {
        job.scale(0, IdleCause::allocation);
        job.drop_waits(IdleCause::allocation);
      }};
  advise(run, churn, found.finding);
  return found;
}

std::optional<Diagnosis> find_allocation_churn(const Summary& run) {
  if (is_stragglers(run, IdleCause::allocation) || nearly_full_gpu(run)) return std::nullopt;
  return diagnose_allocations(run);
}

}  // namespace gpuwhy

#include <fmt/format.h>

#include "analysis/findings/diagnosis.hpp"
#include "support/units.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_uneven_ranks(const Summary& run) {
  if (!ranks_take_turns(run)) return std::nullopt;
  const Cost& collectives = run.profile[CostKind::communication];
  const double late = run.profile.late_ranks_ns / run.profile.all_communication_ns;
  return Diagnosis{
      {"straggler", "The ranks wait for whichever of them is last", run.place_of(collectives),
       fmt::format("Collectives take {} in which nothing is computed. In their quickest step they "
                   "take {} less, so most of it is waiting.",
                   time_lost(run.profile, collectives, collectives.ns), format_percent(late)),
       "Even out the ranks' steps: batch by sequence length, and fix what holds up any one rank, "
       "such as its loader."},
      {CostKind::communication},
      run.profile.share(late * collectives.ns),
      [=](Graph& job) { job.scale(1 - late / 2, CostKind::communication); },
      // What made each rank late goes too.
      [=](Graph& job) {
        job.scale(1 - late, CostKind::communication);
        job.scale(0, IdleCause::input);
      }};
}

}  // namespace gpuwhy

#include <fmt/format.h>

#include "analysis/findings/findings.hpp"
#include "analysis/findings/gain.hpp"
#include "analysis/straggler.hpp"
#include "support/units.hpp"

namespace gpuwhy {

std::optional<Finding> find_straggler(const Summary& run) {
  if (!run.straggler) return std::nullopt;
  const auto& [position, excess_wait, cause] = *run.straggler;
  const RankSummary& rank = run.ranks[position];
  const SteadyState& steady = rank.steady;
  const double own_wait = waiting_share(steady.time);
  const std::string reason =
      cause ? fmt::format("Its GPU is idle {}: {}.", time_lost(steady, steady.time.idle[*cause]),
                          name_of(*cause).label)
            : fmt::format("It computes for {}.", time_lost(steady, steady.time.compute));
  // Work that is shared out rather than removed lands on the other ranks.
  const double kept = cause ? 1 : 1 - 1.0 / static_cast<double>(run.ranks.size());
  return Finding{
      "straggler",
      fmt::format("The other ranks wait for rank {}", rank.report.rank),
      cause ? steady.places[*cause] : Place{},
      fmt::format("They spend {} of their time in collectives, and it {}. {}",
                  format_percent(own_wait + excess_wait), format_percent(own_wait), reason),
      cause ? "Take this rank's extra work off the critical path, or share it among the ranks."
            : "Balance batch sizes and sequence lengths among the ranks, and check this GPU's "
              "clocks.",
      speedup_from_saving(0.6 * kept * excess_wait, excess_wait)};
}

}  // namespace gpuwhy

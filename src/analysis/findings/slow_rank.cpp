#include <fmt/format.h>

#include "analysis/findings/findings.hpp"
#include "analysis/findings/gain.hpp"
#include "analysis/means.hpp"
#include "analysis/straggler.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// "rank 2", "ranks 1 and 2" or "ranks 0, 1, 2 and 5 more".
std::string slow_ranks(const Summary& run) {
  const std::vector<std::size_t>& slow = run.straggler->slow;
  const std::size_t named = slow.size() > 4 ? 3 : slow.size();
  std::string text = slow.size() == 1 ? "rank" : "ranks";
  for (std::size_t i = 0; i < named; ++i) {
    const char* joint = i == 0 ? "" : i + 1 == slow.size() ? " and" : ",";
    text += fmt::format("{} {}", joint, run.ranks[slow[i]].report.rank);
  }
  return named < slow.size() ? fmt::format("{} and {} more", text, slow.size() - named) : text;
}

}  // namespace

std::optional<Finding> find_straggler(const Summary& run) {
  if (!run.straggler) return std::nullopt;
  const auto& [position, slow, excess_wait, avoidable_wait, cause] = *run.straggler;
  const RankSummary& rank = run.ranks[position];
  const SteadyState& steady = rank.steady;
  const double own_wait = waiting_share(steady.time);
  const std::string reason =
      cause ? fmt::format("Its GPU is idle {}: {}.", time_lost(steady, steady.time.idle[*cause]),
                          name_of(*cause).label)
            : fmt::format("It computes for {}.", time_lost(steady, steady.time.compute));
  // Work that is shared out lands on the other ranks, so all end as the mean one does.
  Mean mean_wait;
  for (const RankSummary& each : run.ranks) mean_wait.add(waiting_share(each.steady.time));
  const double if_shared = *mean_wait.value() - own_wait;
  const double most = std::max(if_shared, avoidable_wait);
  return Finding{
      "straggler",
      "The other ranks wait for " + slow_ranks(run),
      cause ? steady.places[*cause] : Place{},
      fmt::format("They spend {} of their time in collectives, and {} {}. {}",
                  format_percent(own_wait + excess_wait),
                  slow.size() == 1 ? "it" : fmt::format("rank {}", rank.report.rank),
                  format_percent(own_wait), reason),
      cause ? "Take this rank's extra work off the critical path, or share it among the ranks."
            : "Balance batch sizes and sequence lengths among the ranks, and check this GPU's "
              "clocks.",
      speedup_from_saving(0.6 * (cause ? most : if_shared), most)};
}

}  // namespace gpuwhy

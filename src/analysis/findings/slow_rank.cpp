#include <fmt/format.h>

#include "analysis/collectives/evening_out.hpp"
#include "analysis/findings/communication.hpp"
#include "analysis/means.hpp"
#include "analysis/rank_words.hpp"
#include "analysis/straggler.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

std::string slow_ranks(const Summary& run) {
  std::vector<int> numbers;
  numbers.reserve(run.straggler->slow.size());
  for (const std::size_t slow : run.straggler->slow) numbers.push_back(run.ranks[slow].report.rank);
  return rank_words(numbers);
}

}  // namespace

std::optional<Diagnosis> find_straggler(const Summary& run) {
  if (!run.straggler) return std::nullopt;
  const auto& [position, slow, excess_wait, avoidable_wait, cause] = *run.straggler;
  const RankSummary& rank = run.ranks[position];
  const double own_wait = waiting_share(rank.report.steady);
  const Cost& cost = cause ? rank.profile.idle[*cause] : rank.profile[CostKind::compute];
  const std::string reason =
      cause ? fmt::format("Its GPU is idle {}: {}.", time_lost(rank.profile, cost, cost.ns),
                          name_of(*cause).label)
            : fmt::format("It computes for {}.",
                          time_lost(rank.profile, cost, rank.profile.compute_ns()));
  // Work that is shared out lands on the other ranks, so all end as the mean one does.
  Mean mean_wait;
  for (const RankSummary& each : run.ranks)
    mean_wait.add(waiting_share(each.report.steady), double(run.gpus[each.gpu].weight));
  const double if_shared = *mean_wait.value() - own_wait;
  // Where the ranks cannot be replayed together, this one's extra time is taken from its own graph:
  // half of it is shared out, or all of it, or it goes until the next slowest rank is last.
  const auto saving = [own = 1 - own_wait](double share) {
    return [factor = std::max(0.0, 1 - share / own)](Graph& job) {
      job.scale(factor, [](const Node& node) {
        return !is_collective(node) && !node.is_host(IdleCause::other_rank);
      });
      for (Edge& edge : job.edges) edge.delay *= float(factor);
    };
  };
  Diagnosis found{
      {"straggler", "The other ranks wait for " + slow_ranks(run),
       cause ? run.place_of(cost) : Place{},
       fmt::format("They spend {} of their time in collectives, against {} for {}. {}",
                   format_percent(own_wait + excess_wait), format_percent(own_wait),
                   fmt::format("rank {}", rank.report.rank), reason),
       cause ? "Take this rank's extra work off the critical path, or share it among the ranks."
             : "Balance batch sizes and sequence lengths among the ranks, and check this GPU's "
               "clocks."},
      {cause ? Subject{*cause} : Landmark::typical_step, Landmark::typical_step},
      if_shared,
      saving(if_shared / 2),
      saving(std::max(if_shared, avoidable_wait)),
      rank.gpu,
      // Other findings leave this rank's cause to this one.
      true};
  if (!is_pipeline(run)) found.finding.speedup = gain_of_evening_out(run);
  if (found.finding.speedup) found.least = found.most = nullptr;
  return found;
}

}  // namespace gpuwhy

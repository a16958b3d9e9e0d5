#include <fmt/format.h>

#include "analysis/findings/communication.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

std::string who_was_last(const Lateness& lateness, const std::optional<LateCause>& cause) {
  const auto [rank, share] = lateness.most_awaited();
  std::string text = lateness.latest_rank()
                         ? fmt::format("Rank {} causes {} of it.", rank, format_percent(share))
                         : fmt::format("No rank causes over {} of it.", format_percent(share));
  if (!cause) return text;
  if (!cause->idle) return text + " The last had more GPU work than the others.";
  return text + fmt::format(" The last was idle {} longer than the others: {}.",
                            format_seconds(cause->excess_ns / second), name_of(*cause->idle).label);
}

std::string fix_for_lateness(const std::optional<LateCause>& cause) {
  if (!cause) {
    return "Even out the ranks' steps: batch by sequence length, and fix what holds up any one "
           "rank, such as its loader.";
  }
  if (!cause->idle) return "Give the ranks equal work in each step: batch by sequence length.";
  if (cause->idle == IdleCause::input)
    return "Load further ahead, so that one rank's slow batch does not hold up all.";
  return "One rank's pause holds up all. Remove it, or have all ranks pause in the same step.";
}

}  // namespace

std::optional<Diagnosis> find_uneven_ranks(const Summary& run) {
  if (!ranks_take_turns(run)) return std::nullopt;
  const bool is_joined = run.collectives.waiting_share.has_value();
  const Lateness& lateness = run.collectives.lateness;
  const Cost collectives = exposed_collectives(run.profile, is_joined);
  const double late = late_share(run);
  const std::optional<LateCause> cause = is_joined ? lateness.cause() : std::nullopt;
  const std::optional<IdleCause> idle = cause ? cause->idle : std::nullopt;
  const std::optional<int> latest = is_joined ? lateness.latest_rank() : std::nullopt;
  const std::string evidence =
      fmt::format("Collectives take {} in which nothing is computed. ",
                  time_lost(run.profile, collectives, collectives.ns)) +
      (is_joined
           ? fmt::format("Of their time, {} is a wait for the last rank. {}", format_percent(late),
                         who_was_last(lateness, cause))
           : fmt::format("In their quickest step they take {} less, so most of it is waiting.",
                         format_percent(late)));
  // Where ranks share a GPU, it is not idle while one of them is.
  Cost late_work = idle ? run.profile.idle[*idle] : collectives;
  for (const RankSummary& rank : run.ranks) {
    if (idle && run.ranks.size() > run.gpus.size()) late_work.merge(rank.profile.idle[*idle]);
  }
  const auto waits = [is_joined](const Node& node) {
    return is_joined ? is_collective(node) : node.is_op(CostKind::communication);
  };
  return Diagnosis{{"straggler",
                    latest ? fmt::format("The other ranks wait for rank {}", *latest)
                           : "The ranks wait for whichever of them is last",
                    run.place_of(late_work), evidence, fix_for_lateness(cause)},
                   {CostKind::communication, CostKind::point_to_point},
                   run.profile.share(late * collectives.ns),
                   [=](Graph& job) { job.scale(1 - late / 2, waits); },
                   // A loader that keeps up makes no rank late.
                   [=](Graph& job) {
                     job.scale(1 - late, waits);
                     if (!cause || idle == IdleCause::input) job.scale(0, IdleCause::input);
                   }};
}

}  // namespace gpuwhy

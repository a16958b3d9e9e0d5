#include <fmt/format.h>

#include "analysis/findings/communication.hpp"
#include "support/units.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_exposed_communication(const Summary& run) {
  if (ranks_take_turns(run)) return std::nullopt;
  // What the others wait beyond the straggler is its fault, not the network's.
  const RankSummary* last = run.straggler ? &run.ranks[run.straggler->position] : nullptr;
  const Profile& profile = last != nullptr ? last->profile : run.profile;
  const bool has_sends = !is_pipeline(run);
  const Cost on_gpu = exposed_collectives(profile, has_sends);
  const Cost& on_host = profile.idle[IdleCause::other_rank];
  const Cost& larger = on_gpu.ns > on_host.ns ? on_gpu : on_host;
  const double lost_ns = on_gpu.ns + on_host.recurring_ns();
  std::string evidence = fmt::format("Collectives take {} in which nothing is computed",
                                     time_lost(profile, larger, lost_ns));
  if (&larger == &on_gpu) {
    evidence += fmt::format("; {} of their time overlaps other kernels",
                            format_percent(std::max(0.0, 1 - profile.communication_ns() /
                                                                 profile.all_communication_ns)));
  }
  // Sending less does not shorten a wait for the last rank.
  const double late = last != nullptr ? 0 : run.collectives.waiting_share.value_or(0);
  if (&larger == &on_gpu && late >= least_telling_wait)
    evidence += fmt::format(", and {} is a wait for the last rank", format_percent(late));
  const auto communicates = [=](const Node& node) {
    return node.is_op(CostKind::communication) || node.is_host(IdleCause::other_rank) ||
           (has_sends && node.is_op(CostKind::point_to_point));
  };
  return Diagnosis{{"exposed-communication", "Communication does not overlap computing",
                    run.place_of(larger), evidence + ".",
                    "Start collectives earlier and wait later (async_op=True, DDP's buckets), send "
                    "less (16-bit gradients), or accumulate gradients over more batches."},
                   {CostKind::communication, CostKind::point_to_point, IdleCause::other_rank},
                   profile.share(lost_ns),
                   [=](Graph& job) { job.scale((1 + late) / 2, communicates); },
                   [=](Graph& job) { job.run_in_background(job.scale(0, communicates) / 2); },
                   last != nullptr ? std::optional{last->gpu} : std::nullopt,
                   // A trace may lack the host's waits for collectives, which then look like work
                   // that bounds the job.
                   profile.share(lost_ns) >= 0.2};
}

}  // namespace gpuwhy

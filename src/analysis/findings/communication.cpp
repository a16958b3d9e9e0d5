#include "analysis/findings/communication.hpp"

#include "support/text.hpp"

namespace gpuwhy {

bool is_pipeline(const Summary& run) {
  // NCCL runs an all-to-all as sends and receives too.
  const auto is_all_to_all = [](std::string_view name) {
    return contains(name, "all_to_all") || contains(name, "lltoall") || contains(name, "llToAll") ||
           contains(name, "lltoAll");
  };
  const std::vector<CollectiveTotal>& totals = run.collectives.totals;
  const auto place_of = [&totals](CollectiveKind kind) {
    return std::ranges::find(totals, name_of(kind), &CollectiveTotal::name);
  };
  if (2 * run.profile[CostKind::point_to_point].ns <= run.profile.communication_ns()) return false;
  if (place_of(CollectiveKind::all_to_all) != totals.end())
    return place_of(CollectiveKind::send_recv) < place_of(CollectiveKind::all_to_all);
  return std::ranges::none_of(run.code.catalog().names, is_all_to_all) &&
         std::ranges::none_of(std::views::keys(run.totals.ranges), is_all_to_all);
}

double late_share(const Summary& run) {
  const double all_ns = run.profile.all_communication_ns;
  return run.collectives.waiting_share.value_or(all_ns > 0 ? run.profile.late_ranks_ns / all_ns
                                                           : 0);
}

Cost exposed_collectives(const Profile& profile, bool with_sends) {
  Cost all = profile[CostKind::communication];
  if (!with_sends) return all;
  const Cost& sends = profile[CostKind::point_to_point];
  const double steps = (sends.ns > all.ns ? sends : all).steps;
  all.merge(sends);
  all.steps = steps;
  return all;
}

}  // namespace gpuwhy

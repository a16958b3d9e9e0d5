#include "analysis/collectives/joined_series.hpp"

namespace gpuwhy {
namespace {

struct WaitingShare {
  double waiting_ns = 0;
  double ns = 0;

  double value_or(double other) const { return ns > 0 ? waiting_ns / ns : other; }
};

double mean_bytes(const MatchedRuns& runs) {
  double sum = 0;
  for (const CollectiveRun* run : runs) sum += double(run->bytes);
  return sum / double(runs.size());
}

/// Where all must wait for the last, no rank's time is shorter than the transfer. Otherwise the
/// sender's may be.
const Series& nearest_to_transfer(const std::vector<const Series*>& ranks, CollectiveKind kind) {
  const auto [quickest, slowest] = std::ranges::minmax(ranks, {}, [](const Series* series) {
    return series->counted_bytes > 0 ? series->counted_ns / series->counted_bytes : HUGE_VAL;
  });
  return SeriesKey{.kind = kind}.needs_all() ? *quickest : *slowest;
}

}  // namespace

JoinedSeries::JoinedSeries(const std::vector<SeriesMember>& members, CollectiveKind kind) {
  std::vector<const Series*> ranks;
  ranks.reserve(members.size());
  for (const SeriesMember& member : members) ranks.push_back(member.series);
  // The first collectives often wait for seconds, which says nothing of the later ones.
  WaitingShare counted;
  WaitingShare other;
  for (const MatchedRuns& runs : match_runs(ranks, kind)) {
    const auto last =
        std::size_t(std::ranges::min_element(runs, {}, &CollectiveRun::ns) - runs.begin());
    const bool is_counted = std::ranges::all_of(runs, [](auto* run) { return run->weight > 0; });
    WaitingShare& share = is_counted ? counted : other;
    double waiting = 0;
    for (std::size_t at = 0; at < runs.size(); ++at) {
      waiting += runs[at]->ns() - runs[last]->ns();
      share.waiting_ns += members[at].weight * (runs[at]->ns() - runs[last]->ns());
      share.ns += members[at].weight * runs[at]->ns();
    }
    if (!is_counted) continue;
    lateness.add(runs, last, members[last].rank, waiting / double(runs.size() - 1));
    transfer_bytes += mean_bytes(runs);
    transfer_ns += runs[last]->ns();
  }
  if (counted.ns == 0) {
    const Series& nearest = nearest_to_transfer(ranks, kind);
    std::tie(transfer_bytes, transfer_ns) = std::tie(nearest.counted_bytes, nearest.counted_ns);
    return;
  }
  waiting_share = counted.value_or(0);
  double sum = 0;
  for (const auto& [series, rank, weight] : members) {
    sum += weight * (waiting_share * series->counted_ns +
                     other.value_or(waiting_share) * (series->ns - series->counted_ns));
  }
  waiting_ns = sum;
}

}  // namespace gpuwhy

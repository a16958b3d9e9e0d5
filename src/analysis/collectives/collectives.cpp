#include "analysis/collectives/collectives.hpp"

#include <bit>

#include "analysis/collectives/joined_series.hpp"
#include "analysis/summary.hpp"

namespace gpuwhy {
namespace {

/// Choices that bound memory, to about 30 MB until a rank has only the least.
constexpr std::size_t most_runs_of_job = 1 << 18;
constexpr std::size_t least_runs_of_series = 16;
/// A choice: the rest, such as DDP's broadcasts, may be taken for transfer.
constexpr double least_compared_share = 0.8;

using SeriesMembers = std::vector<SeriesMember>;

/// What each link carries for a byte of the array, as nccl-tests defines bus bandwidth.
double bus_factor(CollectiveKind kind, double ranks) {
  if (kind == CollectiveKind::broadcast || kind == CollectiveKind::reduce) return 1;
  if (kind >= CollectiveKind::send_recv || ranks < 2) return 0;
  return (kind == CollectiveKind::all_reduce ? 2 : 1) * (ranks - 1) / ranks;
}

std::uint64_t whole_number(double value) { return std::uint64_t(std::min(value + 0.5, 9e18)); }

/// The series of one kind on communicators of one size, summed over their ranks.
class CollectiveRow {
 public:
  void add(const SeriesKey& key, const SeriesMembers& members, const JoinedSeries& joined,
           std::uint32_t size) {
    const double parts = key.is_part ? size : 1;
    for (const auto& [series, rank, weight] : members) {
      weights_[rank] = weight;
      count_ += weight * series->count;
      bytes_ += weight * parts * series->bytes;
      ns_ += weight * series->ns;
      untraced_count_ += weight * series->untraced_count;
      untraced_ns_ += weight * series->untraced_ns;
      compared_ns_ += joined.waiting_ns ? weight * series->ns : 0;
      lacks_bytes_ |= series->lacks_bytes || parts == 0;
    }
    waiting_ns_ += joined.waiting_ns.value_or(0);
    lateness_.merge(joined.lateness);
    bus_bytes_ += bus_factor(key.kind, size) * parts * joined.transfer_bytes;
    transfer_ns_ += joined.transfer_ns;
  }
  void mark_partial() { is_partial_ = true; }

  CollectiveTotal total(CollectiveKind kind, std::uint32_t size) const {
    double ranks = 0;
    for (const auto& [rank, weight] : weights_) ranks += weight;
    CollectiveTotal total{.name = std::string{name_of(kind)},
                          .count = whole_number(count_ / ranks),
                          .total_ns = whole_number(ns_ / ranks),
                          .estimated_count = whole_number((count_ + untraced_count_) / ranks),
                          .estimated_total_ns = whole_number((ns_ + untraced_ns_) / ranks),
                          .is_partial = is_partial_};
    if (size > 0) total.ranks = size;
    if (!lacks_bytes_) total.bytes = whole_number(bytes_ / ranks);
    if (!lacks_bytes_ && bus_bytes_ > 0 && transfer_ns_ > 0)
      total.bus_bytes_per_s = bus_bytes_ * second / transfer_ns_;
    if (compared_ns_ == 0) return total;
    total.waiting_ns = whole_number(waiting_ns_ / ranks);
    if (waiting_ns_ < least_telling_wait * ns_) return total;
    total.latest_rank = lateness_.latest_rank();
    total.latest_share = lateness_.most_awaited().second;
    if (const std::optional<LateCause> cause = lateness_.cause())
      total.late_cause = cause->idle ? name_of(*cause->idle).id : "gpu-work";
    return total;
  }

 private:
  std::map<int, double> weights_;  ///< By rank.
  double count_ = 0;
  double bytes_ = 0;
  double ns_ = 0;
  double untraced_count_ = 0;
  double untraced_ns_ = 0;
  double compared_ns_ = 0;
  double waiting_ns_ = 0;
  double bus_bytes_ = 0;
  double transfer_ns_ = 0;
  Lateness lateness_;
  bool lacks_bytes_ = false;
  bool is_partial_ = false;
};

std::map<SeriesKey, SeriesMembers> members_by_series(const Summary& run) {
  std::map<SeriesKey, SeriesMembers> all;
  for (const RankSummary& rank : run.ranks) {
    for (const auto& [key, series] : rank.collectives)
      all[key].push_back({&series, rank.report.rank, double(run.gpus[rank.gpu].weight)});
  }
  return all;
}

std::uint32_t stated_size(const SeriesMembers& members) {
  std::uint32_t size = 0;
  for (const SeriesMember& member : members) size = std::max(size, member.series->ranks);
  return size;
}

/// The most ranks that the launcher or any communicator tells of, or 0.
std::size_t job_size(const Summary& run, const std::map<SeriesKey, SeriesMembers>& all) {
  std::size_t size = 0;
  for (const FileSummary& file : run.files) {
    if (file.inner_ranks.empty())
      size = std::max<std::size_t>(size, std::max(0, file.world_size.value_or(0)));
  }
  for (const auto& [key, members] : all) size = std::max<std::size_t>(size, stated_size(members));
  return size;
}

double weighted_time(const SeriesMembers& members) {
  double sum = 0;
  for (const SeriesMember& member : members) sum += member.weight * member.series->weighted_ns;
  return sum;
}

}  // namespace

void thin_collectives(std::vector<RankSummary>& ranks) {
  const std::size_t most = most_runs_of_job / std::bit_ceil(ranks.size());
  // The others' shares change only as the count passes a power of two.
  const bool has_changed = std::has_single_bit(ranks.size() - 1);
  for (RankSummary& rank : std::span{ranks}.last(has_changed ? ranks.size() : 1)) {
    for (auto& [key, series] : rank.collectives)
      series.thin(std::max(least_runs_of_series, most / rank.collectives.size()));
  }
}

Collectives join_collectives(const Summary& run) {
  const std::map<SeriesKey, SeriesMembers> all = members_by_series(run);
  const std::size_t known_size = job_size(run, all);
  const bool lacks_ranks = run.skimmed_ranks > 0 || run.ranks.size() < known_size;
  std::map<std::pair<CollectiveKind, std::uint32_t>, CollectiveRow> rows;
  Collectives found;
  double all_ns = 0;
  double compared_ns = 0;
  double waiting_ns = 0;
  for (const auto& [key, members] : all) {
    std::uint32_t size = stated_size(members);
    // NCCL does not tell the size of a communicator that was split from another.
    if (size == 0 && key.communicator != 0 && known_size == run.ranks.size() &&
        key.kind < CollectiveKind::send_recv)
      size = std::uint32_t(members.size());
    const JoinedSeries joined{members, key.kind};
    CollectiveRow& row = rows[{key.kind, size}];
    row.add(key, members, joined, size);
    all_ns += weighted_time(members);
    if (!joined.waiting_ns || (size > 0 ? members.size() < size : lacks_ranks)) {
      row.mark_partial();
      continue;
    }
    compared_ns += weighted_time(members);
    waiting_ns += joined.waiting_share * weighted_time(members);
    found.lateness.merge(joined.lateness);
  }
  if (all_ns > 0 && compared_ns >= least_compared_share * all_ns)
    found.waiting_share = waiting_ns / all_ns;
  for (const auto& [key, row] : rows) found.totals.push_back(row.total(key.first, key.second));
  std::ranges::stable_sort(found.totals, std::greater{}, &CollectiveTotal::estimated_total_ns);
  return found;
}

}  // namespace gpuwhy

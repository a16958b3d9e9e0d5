#include "analysis/collectives/matching.hpp"

#include <cmath>
#include <unordered_map>

namespace gpuwhy {
namespace {

/// NTP slews each of two clocks by up to 500 parts per million.
constexpr double most_clock_drift = 1e-3;
/// A choice: clocks are set now and then, so one match in this many may contradict those before.
constexpr std::size_t matches_for_a_jump = 20;
/// Choices that bound the search: how much later one rank's trace may begin, and what is compared.
constexpr std::ptrdiff_t most_shift = 1024;
constexpr std::ptrdiff_t most_compared = 256;
/// Without an order, fewer match by chance.
constexpr std::ptrdiff_t least_compared = 4;

using Runs = std::vector<CollectiveRun>;
/// For each run of the first rank, that of another rank, or null.
using Partners = std::vector<const CollectiveRun*>;

bool has_orders(const Series& series) {
  return std::ranges::all_of(series.runs, [](const CollectiveRun& run) { return run.order != 0; });
}

Partners partners_by_order(const Runs& first, const Runs& other) {
  std::unordered_map<std::uint64_t, const CollectiveRun*> by_order;
  for (const CollectiveRun& run : other) by_order.emplace(run.order, &run);
  Partners partners;
  for (const CollectiveRun& run : first) partners.push_back(by_order[run.order]);
  return partners;
}

/// A collective ends on all ranks at about one time, so the times between ends agree. This is by
/// how much they do not, if `other` has `shift` more before.
double disagreement(const Runs& first, const Runs& other, std::ptrdiff_t shift) {
  const std::ptrdiff_t from = std::max<std::ptrdiff_t>(0, -shift);
  const std::ptrdiff_t common = std::min(std::ssize(first), std::ssize(other) - shift) - from;
  if (common < least_compared || 2 * common < std::min(std::ssize(first), std::ssize(other)))
    return HUGE_VAL;
  const auto offset = [&](std::ptrdiff_t at) {
    return double(other[at + shift].time.end - first[at].time.end);
  };
  const std::ptrdiff_t count = std::min(common, most_compared);
  double sum = 0;
  for (std::ptrdiff_t at = from + 1; at < from + count; ++at)
    sum += std::abs(offset(at) - offset(at - 1));
  return sum / double(count - 1);
}

Partners partners_by_rhythm(const Runs& first, const Runs& other) {
  // Most traces begin at the same call on all ranks, so another shift must be clearly better.
  std::ptrdiff_t best = 0;
  double least = disagreement(first, other, 0) / 2;
  for (std::ptrdiff_t shift = -std::min(most_shift, std::ssize(first));
       shift <= std::min(most_shift, std::ssize(other)) && least > 0; ++shift) {
    const double own = disagreement(first, other, shift);
    if (own < least) std::tie(best, least) = std::tie(shift, own);
  }
  Partners partners(first.size());
  for (std::ptrdiff_t at = 0; at < std::ssize(first) && std::isfinite(least); ++at) {
    if (at + best >= 0 && at + best < std::ssize(other)) partners[at] = &other[at + best];
  }
  return partners;
}

/// The parts of one collective overlap in time, which bounds the offset between two clocks.
bool fit_one_offset(const Runs& first, const Partners& partners, bool have_one_size) {
  std::size_t matches = 0;
  std::size_t jumps = 0;
  Interval offsets;
  Nanos last = 0;
  for (std::size_t at = 0; at < first.size(); ++at) {
    if (partners[at] == nullptr) continue;
    if (have_one_size && partners[at]->bytes != first[at].bytes) return false;
    const Interval time = first[at].time;
    const Interval own{partners[at]->time.start - time.end, partners[at]->time.end - time.start};
    const auto drift = Nanos(most_clock_drift * std::abs(double(time.end - last)));
    last = time.end;
    offsets = {std::max(own.start, offsets.start - drift), std::min(own.end, offsets.end + drift)};
    if (matches++ > 0 && offsets.start <= offsets.end) continue;
    jumps += matches > 1 ? 1 : 0;
    offsets = own;
  }
  return jumps * matches_for_a_jump <= matches;
}

}  // namespace

std::vector<MatchedRuns> match_runs(std::span<const Series* const> ranks, CollectiveKind kind) {
  if (ranks.size() < 2) return {};
  const Series& first = *ranks[0];
  std::vector<MatchedRuns> all;
  all.reserve(first.runs.size());
  for (const CollectiveRun& run : first.runs) all.push_back({&run});
  for (const Series* other : ranks.subspan(1)) {
    const bool is_ordered = has_orders(first) && has_orders(*other);
    if (!is_ordered && first.halvings + other->halvings > 0) return {};
    const Partners partners =
        (is_ordered ? partners_by_order : partners_by_rhythm)(first.runs, other->runs);
    const bool have_one_size =
        kind != CollectiveKind::all_to_all && !first.lacks_bytes && !other->lacks_bytes;
    if (!fit_one_offset(first.runs, partners, have_one_size)) return {};
    for (std::size_t at = 0; at < all.size(); ++at) {
      if (partners[at] != nullptr) all[at].push_back(partners[at]);
    }
  }
  std::erase_if(all, [&](const MatchedRuns& runs) { return runs.size() < ranks.size(); });
  return all;
}

}  // namespace gpuwhy

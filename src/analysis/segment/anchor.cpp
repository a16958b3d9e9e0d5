#include "analysis/segment/anchor.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "analysis/cached_map.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t max_features = 1 << 16;
/// A period must account for this much of the work, or twice that if it seldom repeats, and for
/// nearly as much as any other does.
constexpr double least_coverage = 0.15;
constexpr double least_relative_coverage = 0.7;
/// Only with fewer kernels do copies count as work: uploading weights one by one makes no steps.
constexpr double least_kernels = 8;
/// Fewer repeats of an outer period make worse statistics than the many of an inner one.
constexpr std::uint64_t ample_repeats = 4;
/// A period this short may be an inner loop that only shapes or gaps set apart.
constexpr double short_period_ops = 8;

struct Progress {
  double ops = 0;
  double kernels = 0;
  double kernel_time = 0;
  double ranges = 0;

  Progress plus(const Progress& other, double sign = 1) const {
    return {ops + sign * other.ops, kernels + sign * other.kernels,
            kernel_time + sign * other.kernel_time, ranges + sign * other.ranges};
  }
};

struct Recurrence {
  std::uint64_t count = 0;
  double first_op = 0;
  Progress last;
  Progress last_distance;
  bool last_was_regular = false;
  std::uint64_t regular_count = 0;
  Progress regular;  ///< Summed over distances that match a neighbouring one.
  Progress cut;      ///< Summed over distances that reach from one range into the next.

  double period() const { return regular.ops / double(regular_count); }

  void add(const Progress& now) {
    const Progress distance = now.plus(std::exchange(last, now), -1);
    if (count++ == 0) {
      first_op = now.ops;
    } else if (distance.ranges > 0) {
      if (distance.ranges == 1) cut = cut.plus(distance);
    } else {
      const auto [shorter, longer] = std::minmax(distance.ops, last_distance.ops);
      const bool is_regular = (longer - shorter) * 10 <= shorter;
      if (is_regular) {
        regular_count += last_was_regular ? 1 : 2;
        regular = regular.plus(distance).plus(last_distance, last_was_regular ? 0 : 1);
      }
      last_distance = distance;
      last_was_regular = is_regular;
    }
  }

  double coverage(const Progress& all) const {
    const bool is_ample = regular_count >= ample_repeats;
    // A few equal distances among unequal ones are chance, as between the layers of one pass.
    if (regular_count == 0 || (!is_ample && regular_count + 2 < count)) return 0;
    // The steps that trace windows cut in two are steps too, if they are no longer than two.
    const Progress part = regular.plus(cut, is_ample && cut.ops <= 2 * period() * cut.ranges);
    const double share =
        all.kernels < least_kernels
            ? part.ops / all.ops
            : (part.kernels / all.kernels + part.kernel_time / all.kernel_time) / 2;
    return share >= (regular_count >= 4 * ample_repeats ? 1 : 2) * least_coverage ? share : 0;
  }
};

using Periodic = std::vector<std::pair<std::uint64_t, Recurrence>>;

Anchor outermost_of(Periodic found, Granularity granularity) {
  double longest = 0;
  for (const auto& [feature, seen] : found) longest = std::max(longest, seen.period());
  std::erase_if(found, [&](const auto& each) { return each.second.period() < longest * .9; });
  // A feature that also appears during set-up has an unusual count. Of the others, the earliest
  // lies nearest to the top of the loop.
  std::map<std::uint64_t, int> with_count;
  for (const auto& [feature, seen] : found) ++with_count[seen.count];
  const auto chosen = std::ranges::min(found, {}, [&](const auto& each) {
    return std::tuple{-with_count[each.second.count], each.second.first_op, each.first};
  });
  return {granularity, chosen.first, chosen.second.period()};
}

[[gnu::flatten]] std::optional<Anchors> search_at(Granularity granularity,
                                                  std::span<const OpDigest> ops,
                                                  std::span<const OpRange> ranges) {
  CachedMap<Recurrence> recurrences;
  Progress now;
  for (const OpRange& range : ranges) {
    for (std::size_t at = range.first; at < range.last; ++at) {
      const auto features = features_of(ops, at, range, granularity);
      if (features[0] == 0) continue;
      for (const std::uint64_t feature : features) {
        const auto& known = recurrences.all();
        if (feature != 0 && (known.size() < max_features || known.contains(feature))) {
          recurrences[feature].add(now);
        }
      }
      ++now.ops;
      now.kernels += ops[at].is_kernel;
      now.kernel_time += ops[at].is_kernel ? double(ops[at].end - ops[at].start + 1) : 0;
    }
    ++now.ranges;
  }
  // A gap of any cause may precede an operation, and some of those come at equal distances by
  // chance.
  const auto coverage_of = [&](const Recurrence& seen) {
    const bool is_chance = granularity == Granularity::context &&
                           2 * double(seen.regular_count) < double(seen.count) - now.ranges;
    return is_chance ? 0 : seen.coverage(now);
  };
  double most = 0;
  for (const auto& [feature, seen] : recurrences.all()) most = std::max(most, coverage_of(seen));
  if (most == 0) return std::nullopt;
  Periodic all;
  Periodic ample;
  for (const auto& each : recurrences.all()) {
    const Recurrence& seen = each.second;
    // Its last period has no end, which matters where there are few.
    const double coverage = coverage_of(seen) / most;
    if (coverage * (1 + 1.0 / double(seen.count)) < least_relative_coverage) continue;
    all.emplace_back(each);
    if (seen.regular_count >= ample_repeats && coverage >= least_relative_coverage)
      ample.emplace_back(each);
  }
  return Anchors{outermost_of(ample.empty() ? all : ample, granularity),
                 outermost_of(all, granularity), now.ops};
}

}  // namespace

std::optional<Anchors> find_anchors(std::span<const OpDigest> ops,
                                    std::span<const OpRange> ranges) {
  const std::optional<Anchors> by_name = search_at(Granularity::names, ops, ranges);
  const double period = by_name ? by_name->usual.period_ops : 0;
  if (period > short_period_ops) return by_name;
  const std::optional<Anchors> finer = search_at(Granularity::context, ops, ranges);
  if (!finer || !by_name) return finer ? finer : by_name;
  const double ratio = finer->usual.period_ops / finer->ops * by_name->ops / period;
  return ratio >= 1.9 ? finer : by_name;
}

}  // namespace gpuwhy

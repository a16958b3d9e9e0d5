#include "analysis/steps/anchor.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

namespace gpuwhy {
namespace {

constexpr std::size_t max_features = 1 << 16;
constexpr Nanos least_pause = 200 * microsecond;
/// Tracing itself can pause a job at regular distances, of about 100,000 kernels.
constexpr std::uint64_t most_ops_between_pauses = 20'000;
/// A period must account for this much of the lane's work, and nearly as much as any other does.
constexpr double least_coverage = 0.3;
constexpr double least_relative_coverage = 0.7;
/// Only with fewer kernels do copies count as work: uploading weights one by one makes no steps.
constexpr double least_kernels = 8;
/// Fewer repeats of an outer period make worse statistics than the many of an inner one.
constexpr std::uint64_t ample_repeats = 4;

std::uint64_t mixed(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15;
  return (hash ^ hash >> 29) | 1;
}

}  // namespace

Features::List Features::of(const GpuOp& op) {
  const std::uint64_t symbol = 1 + (std::uint64_t{op.name} << 16) +
                               (static_cast<std::uint64_t>(op.kind) << 8) +
                               static_cast<std::uint64_t>(op.direction);
  if (detail_ == Detail::names) {
    // Results read back every few steps, for a log, must not make those steps one.
    const bool counts = op.kind == OpKind::kernel || op.direction == CopyDirection::host_to_device;
    if (!counts) return {};
    // A graph may repeat one kernel throughout.
    const bool begins_graph =
        op.in_graph && std::exchange(last_graph_launch_, op.correlation) != op.correlation;
    return {symbol, begins_graph ? mixed(4, symbol) : 0};
  }
  std::uint64_t shaped = mixed(mixed(1, symbol), op.bytes);
  for (const std::uint32_t blocks : op.shape.grid) shaped = mixed(shaped, blocks);
  const bool paused = !busy_until_ || op.start - *busy_until_ > least_pause;
  const bool may_begin_step = paused && ops_since_pause_ <= most_ops_between_pauses;
  ops_since_pause_ = paused ? 1 : ops_since_pause_ + 1;
  const List features{shaped, mixed(mixed(mixed(2, before_[0]), before_[1]), symbol),
                      may_begin_step ? mixed(3, symbol) : 0};
  before_ = {before_[1], symbol};
  busy_until_ = std::max(op.end, busy_until_.value_or(op.end));
  return features;
}

void AnchorSearch::Recurrence::add(const Progress& now) {
  const Progress distance = now.since(last);
  if (count > 0 && distance.seams > 0) {
    if (distance.seams == 1) cut = cut.plus(distance);
    ++count;
    last = now;
    return;
  }
  const auto [shorter, longer] = std::minmax(distance.ops, last_distance.ops);
  const bool is_regular = count >= 2 && (longer - shorter) * 10 <= shorter;
  const auto include = [this](Progress part) {
    ++regular_count;
    regular = regular.plus(part);
  };
  if (is_regular) include(distance);
  if (is_regular && !last_was_regular) include(last_distance);
  if (count++ == 0) first_op = now.ops;
  last = now;
  last_distance = distance;
  last_was_regular = is_regular;
}

[[gnu::flatten]] void AnchorSearch::add(const GpuOp& op) {
  const Features::List features = features_.of(op);
  if (features[0] == 0) return;
  for (const std::uint64_t feature : features) {
    if (feature != 0 &&
        (recurrences_.all().size() < max_features || recurrences_.all().contains(feature))) {
      recurrences_[feature].add(progress_);
    }
  }
  ++progress_.ops;
  if (op.kind != OpKind::kernel) return;
  ++progress_.kernels;
  progress_.kernel_time += static_cast<double>(op.end - op.start + 1);
}

double AnchorSearch::coverage(const Recurrence& recurrence) const {
  // A few equal distances among unequal ones are chance, as between the layers of one pass.
  const bool is_chance =
      recurrence.regular_count < ample_repeats && recurrence.regular_count + 2 < recurrence.count;
  if (recurrence.regular_count == 0 || is_chance) return 0;
  // The steps that windows cut in two are steps too, if they are no longer than two.
  const bool cuts_fit = recurrence.regular_count >= ample_repeats &&
                        static_cast<double>(recurrence.cut.ops) <=
                            2 * recurrence.period() * static_cast<double>(recurrence.cut.seams);
  const Progress part = cuts_fit ? recurrence.regular.plus(recurrence.cut) : recurrence.regular;
  if (progress_.kernels < least_kernels) return static_cast<double>(part.ops) / progress_.ops;
  return (part.kernels / progress_.kernels + part.kernel_time / progress_.kernel_time) / 2;
}

std::optional<Anchor> AnchorSearch::best() const {
  double most_coverage = 0;
  for (const auto& [feature, recurrence] : recurrences_.all()) {
    most_coverage = std::max(most_coverage, coverage(recurrence));
  }
  if (most_coverage < least_coverage) return std::nullopt;

  using Candidate = std::pair<std::uint64_t, Recurrence>;
  std::vector<Candidate> candidates;
  for (const auto& [feature, recurrence] : recurrences_.all()) {
    if (coverage(recurrence) >= most_coverage * least_relative_coverage) {
      candidates.emplace_back(feature, recurrence);
    }
  }
  const auto is_scarce = [](const Candidate& c) { return c.second.regular_count < ample_repeats; };
  if (!std::all_of(candidates.begin(), candidates.end(), is_scarce)) {
    std::erase_if(candidates, is_scarce);
  }
  double outermost = 0;
  for (const Candidate& c : candidates) outermost = std::max(outermost, c.second.period());
  std::erase_if(candidates, [&](const Candidate& c) { return c.second.period() < outermost * .9; });

  // A feature that also appears during set-up has an unusual count. Of the others, the earliest
  // lies nearest to the top of the loop.
  std::map<std::uint64_t, int> with_count;
  for (const Candidate& c : candidates) ++with_count[c.second.count];
  const auto rank = [&](const Candidate& c) {
    return std::tuple{-with_count[c.second.count], c.second.first_op, c.first};
  };
  const Candidate& chosen =
      *std::min_element(candidates.begin(), candidates.end(),
                        [&](const Candidate& a, const Candidate& b) { return rank(a) < rank(b); });
  return Anchor{detail_, chosen.first, chosen.second.period()};
}

}  // namespace gpuwhy

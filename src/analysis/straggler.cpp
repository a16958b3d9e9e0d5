#include "analysis/straggler.hpp"

namespace gpuwhy {
namespace {

/// The others must wait this much more of their time, and half as long again as the straggler.
constexpr double least_excess_wait = 0.08;
constexpr double least_wait_ratio = 1.5;

/// A rank that is untraced, or whose file ends before the job's work, only seems not to wait.
std::vector<std::size_t> comparable_ranks(const std::vector<RankSummary>& ranks) {
  const bool has_steps =
      std::ranges::any_of(ranks, [](auto& rank) { return !!rank.report.step_s; });
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const RankReport& rank = ranks[i].report;
    const bool shows_work = (rank.step_s || !has_steps) && waiting_share(rank.steady) > 0;
    if (rank.steady.traced() > 0 && (shows_work || !ranks[i].is_cut)) positions.push_back(i);
  }
  return positions;
}

}  // namespace

double waiting_share(const TimeSplit& steady) {
  return steady.share(steady.communication + steady.idle[IdleCause::other_rank]);
}

std::optional<Straggler> single_out_straggler(const std::vector<RankSummary>& ranks) {
  const std::vector<std::size_t> compared = comparable_ranks(ranks);
  if (compared.size() < 2) return std::nullopt;
  const auto median_of_others = [&](const std::vector<std::size_t>& excluded, const auto& measure) {
    std::vector<double> values;
    for (const std::size_t i : compared) {
      if (!std::ranges::binary_search(excluded, i))
        values.push_back(measure(ranks[i].report.steady));
    }
    std::sort(values.begin(), values.end());
    return values[(values.size() - 1) / 2];
  };
  // Whoever comes last to a collective waits least in it.
  const std::size_t position = std::ranges::min(
      compared, {}, [&](std::size_t i) { return waiting_share(ranks[i].report.steady); });
  const TimeSplit& own = ranks[position].report.steady;
  const double usual_wait = median_of_others({position}, waiting_share);
  Straggler straggler{.position = position, .avoidable_wait = 1};
  for (const std::size_t i : compared) {
    const double wait = waiting_share(ranks[i].report.steady);
    if (usual_wait - wait >= least_excess_wait && usual_wait >= least_wait_ratio * wait) {
      straggler.slow.push_back(i);
    } else {
      straggler.avoidable_wait = std::min(straggler.avoidable_wait, wait - waiting_share(own));
    }
  }
  if (straggler.slow.empty()) return std::nullopt;
  straggler.excess_wait = median_of_others(straggler.slow, waiting_share) - waiting_share(own);

  const auto excess = [&](const auto& measure) {
    return measure(own) - median_of_others(straggler.slow, measure);
  };
  double most = excess([](const TimeSplit& time) { return time.share(time.compute + time.copy); });
  for (const IdleCauseName& name : idle_causes) {
    const double more = excess([&](const TimeSplit& t) { return t.share(t.idle[name.cause]); });
    if (more <= most) continue;
    most = more;
    straggler.cause = name.cause;
  }
  return straggler;
}

}  // namespace gpuwhy

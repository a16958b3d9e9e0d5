#include "analysis/straggler.hpp"

namespace gpuwhy {
namespace {

/// The others must wait this much more of their time, and half as long again as the straggler.
constexpr double least_excess_wait = 0.08;
constexpr double least_wait_ratio = 1.5;

template <class Measure>
double median_of_others(const std::vector<RankSummary>& ranks,
                        const std::vector<std::size_t>& excluded, const Measure& measure) {
  std::vector<double> values;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    if (!std::binary_search(excluded.begin(), excluded.end(), i))
      values.push_back(measure(ranks[i].steady.time));
  }
  std::sort(values.begin(), values.end());
  return values[(values.size() - 1) / 2];
}

}  // namespace

double waiting_share(const TimeSplit& steady) {
  return steady.share(steady.communication + steady.idle[IdleCause::other_rank]);
}

std::optional<Straggler> single_out_straggler(const std::vector<RankSummary>& ranks) {
  if (ranks.size() < 2) return std::nullopt;
  // Whoever comes last to a collective waits least in it.
  const auto last = std::min_element(ranks.begin(), ranks.end(), [](const auto& a, const auto& b) {
    return waiting_share(a.steady.time) < waiting_share(b.steady.time);
  });
  const auto position = static_cast<std::size_t>(last - ranks.begin());
  const TimeSplit& own = last->steady.time;
  const double usual_wait = median_of_others(ranks, {position}, waiting_share);
  Straggler straggler{.position = position, .avoidable_wait = 1};
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const double wait = waiting_share(ranks[i].steady.time);
    if (usual_wait - wait >= least_excess_wait && usual_wait >= least_wait_ratio * wait) {
      straggler.slow.push_back(i);
    } else {
      straggler.avoidable_wait = std::min(straggler.avoidable_wait, wait - waiting_share(own));
    }
  }
  if (straggler.slow.empty()) return std::nullopt;
  straggler.excess_wait =
      median_of_others(ranks, straggler.slow, waiting_share) - waiting_share(own);

  const auto excess = [&](const auto& measure) {
    return measure(own) - median_of_others(ranks, straggler.slow, measure);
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

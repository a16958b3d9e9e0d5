#include "analysis/collectives/rank_collectives.hpp"

#include <bit>
#include <numeric>

namespace gpuwhy {
namespace {

/// Fibonacci hashing, so that the sample favours no place in a step.
bool is_in_sample(const CollectiveRun& run, int halvings) {
  return std::countl_zero(run.order * 0x9E3779B97F4A7C15) >= halvings;
}

void halve_until(Series& series, int halvings) {
  series.halvings = std::max(series.halvings, halvings);
  std::erase_if(series.runs,
                [&](const CollectiveRun& run) { return !is_in_sample(run, series.halvings); });
}

}  // namespace

void LeadUp::add(const LeadUp& other, double factor) {
  work_ns += float(factor * other.work_ns);
  for (const IdleCauseName& name : idle_causes)
    idle_ns[name.cause] += float(factor * other.idle_ns[name.cause]);
}

double LeadUp::ns() const {
  return std::accumulate(idle_ns.values.begin(), idle_ns.values.end(), double{work_ns});
}

void Series::keep(const CollectiveRun& run) {
  if (has_first_only || !is_in_sample(run, halvings)) return;
  runs.push_back(run);
  thin(most_runs);
}

void Series::thin(std::size_t most) {
  if (runs.size() <= most) return;
  const auto has_order = [](const CollectiveRun& run) { return run.order != 0; };
  // A file can give all runs one order.
  constexpr int most_halvings = 40;
  while (runs.size() > most && halvings < most_halvings && std::ranges::all_of(runs, has_order))
    halve_until(*this, halvings + 1);
  has_first_only |= runs.size() > most;
  runs.resize(std::min(runs.size(), most));
  runs.shrink_to_fit();
}

void Series::append(const Series& later) {
  ranks = std::max(ranks, later.ranks);
  lacks_bytes |= later.lacks_bytes;
  for (double Series::*sum :
       {&Series::count, &Series::bytes, &Series::ns, &Series::untraced_count, &Series::untraced_ns,
        &Series::counted_bytes, &Series::counted_ns, &Series::weighted_ns})
    this->*sum += later.*sum;
  halve_until(*this, later.halvings);
  for (const CollectiveRun& run : later.runs) keep(run);
}

}  // namespace gpuwhy

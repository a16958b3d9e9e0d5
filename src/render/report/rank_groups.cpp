#include "render/report/rank_groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <set>

#include "render/time_parts.hpp"
#include "support/column_medians.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// A choice: shares within 5 points of each other, or times within about 5%, are alike.
constexpr double least_difference = 0.05;
constexpr std::size_t most_groups = 6;
/// Beyond any real difference, so that these never share a row with the rest.
constexpr double absent_figure = -1e3;
constexpr double straggler_figure = 1e6;

using Figures = std::array<double, 5>;
using Group = std::vector<std::size_t>;

double difference(const Figures& a, const Figures& b) {
  double most = 0;
  for (std::size_t i = 0; i < a.size(); ++i) most = std::max(most, std::abs(a[i] - b[i]));
  return most;
}

double logarithm_of(std::optional<double> value) {
  return value > 0.0 ? std::log(*value) : absent_figure;
}

/// Farthest-point clustering: the item least like any group so far starts the next one. The group
/// around the medians comes last.
std::vector<Group> group_alike(const std::vector<Figures>& items) {
  if (items.empty()) return {};
  const Figures usual = column_medians(items);
  std::vector<double> distances;
  distances.reserve(items.size());
  for (const Figures& item : items) distances.push_back(difference(item, usual));
  std::vector<std::size_t> group_of(items.size(), most_groups - 1);
  for (std::size_t group = 0; group + 1 < most_groups; ++group) {
    const auto farthest = std::ranges::max_element(distances);
    if (*farthest <= least_difference) break;
    const Figures& centre = items[farthest - distances.begin()];
    for (std::size_t i = 0; i < items.size(); ++i) {
      const double distance = difference(items[i], centre);
      // What is like the usual item stays with it.
      if (distance >= distances[i] ||
          (group_of[i] == most_groups - 1 && distances[i] <= least_difference))
        continue;
      distances[i] = distance;
      group_of[i] = group;
    }
  }
  std::vector<Group> groups(most_groups);
  for (std::size_t i = 0; i < items.size(); ++i) groups[group_of[i]].push_back(i);
  std::erase_if(groups, std::mem_fn(&Group::empty));
  return groups;
}

std::vector<Group> one_each(std::size_t count) {
  std::vector<Group> groups(count);
  for (std::size_t i = 0; i < count; ++i) groups[i] = {i};
  return groups;
}

/// "70%", or "68–72%" where a group's figures differ as shown.
template <class Figure>
std::string spread_text(const Group& group, std::string (*format)(std::optional<double>),
                        const Figure& figure) {
  std::optional<double> least;
  std::optional<double> most;
  for (const std::size_t at : group) {
    const std::optional<double> value = figure(at);
    if (value && (!least || value < least)) least = value;
    most = std::max(most, value);
  }
  std::string from = format(least);
  std::string to = format(most);
  if (from == to) return to;
  const auto unit_of = [](const std::string& text) {
    return text.substr(text.find_last_of("0123456789") + 1);
  };
  if (unit_of(from) == unit_of(to)) from.resize(from.size() - unit_of(to).size());
  return from + "–" + to;
}

/// The host, if a group's ranks are all on one, as when a machine is at fault.
std::string host_of(const Group& group, const std::vector<RankReport>& ranks) {
  const std::string& host = ranks[group[0]].hostname;
  const bool is_shared =
      std::ranges::all_of(group, [&](std::size_t at) { return ranks[at].hostname == host; });
  return is_shared ? host : "";
}

std::string ranks_label(const Group& group, const std::vector<RankReport>& ranks, bool is_usual) {
  NumberList numbers;
  for (const std::size_t at : group) numbers.add(ranks[at].rank);
  const bool is_straggler = ranks[group[0]].straggler;
  const char* mark = !is_straggler ? "" : group.size() > 1 ? "(stragglers) " : "(straggler) ";
  const std::string named = is_usual && !is_straggler && group.size() > 1
                                ? "the other " + format_whole(group.size())
                                : numbers.text_within(is_straggler ? 18 : 30);
  return std::string{trim(fmt::format("{} {}{}", named, mark, host_of(group, ranks)))};
}

std::string sample_label(std::size_t sampled, std::uint64_t skimmed) {
  return fmt::format("{} of {} like ones", format_whole(sampled), format_whole(sampled + skimmed));
}

std::string gpus_label(const Group& group, const std::vector<GpuReport>& gpus) {
  const GpuReport& first = gpus[group[0]];
  if (group.size() == 1) {
    return fmt::format("{} {}{}", first.gpu.index.value_or(0), first.gpu.model,
                       first.rank ? fmt::format(" (rank {})", *first.rank) : "");
  }
  std::set<int> ranks;
  bool is_one_model = true;
  for (const std::size_t at : group) {
    if (gpus[at].rank) ranks.insert(*gpus[at].rank);
    is_one_model &= gpus[at].gpu.model == first.gpu.model;
  }
  NumberList numbers;
  for (const int rank : ranks) numbers.add(rank);
  return fmt::format("{} × {}{}", format_whole(group.size()),
                     is_one_model && !first.gpu.model.empty() ? first.gpu.model : "GPU",
                     ranks.empty() ? "" : fmt::format(" (ranks {})", numbers.text_within(18)));
}

std::vector<Group> group_gpus(const std::vector<GpuReport>& gpus) {
  std::vector<Figures> figures;
  figures.reserve(gpus.size());
  for (const GpuReport& gpu : gpus) {
    const GpuCounters& counters = gpu.counters;
    figures.push_back({busy_share(gpu).value_or(absent_figure),
                       counters.activity.sm_active.value_or(absent_figure),
                       logarithm_of(counters.peak_memory_bytes)});
  }
  return group_alike(figures);
}

}  // namespace

RankShares::RankShares(const TimeSplit& time)
    : computing{traced_share(time, time.compute)},
      collectives{traced_share(time, time.communication + time.idle[IdleCause::other_rank])},
      other_idle{
          traced_share(time, time.traced() - time.busy() - time.idle[IdleCause::other_rank])} {}

std::optional<double> busy_share(const GpuReport& gpu) {
  if (!gpu.trace) return gpu.counters.nvml_utilization;
  return traced_share(gpu.trace->steady, gpu.trace->steady.busy());
}

std::vector<Group> group_ranks(const std::vector<RankReport>& ranks) {
  std::vector<Figures> figures;
  figures.reserve(ranks.size());
  for (const RankReport& rank : ranks) {
    const auto [computing, collectives, other_idle] = RankShares{rank.steady};
    figures.push_back({computing.value_or(absent_figure), collectives.value_or(absent_figure),
                       other_idle.value_or(absent_figure), logarithm_of(rank.step_s),
                       rank.straggler ? straggler_figure : 0});
  }
  std::vector<Group> groups = group_alike(figures);
  std::ranges::stable_partition(groups,
                                [&](const Group& group) { return ranks[group[0]].straggler; });
  return groups;
}

TableRows rank_rows(const std::vector<RankReport>& ranks, std::uint64_t skimmed) {
  TableRows rows{{"Ranks", "step", "computing", "collectives", "other idle"}};
  const bool is_grouped = ranks.size() > most_ungrouped_rows;
  const std::vector<Group> groups = is_grouped ? group_ranks(ranks) : one_each(ranks.size());
  for (const Group& group : groups) {
    const bool is_last = &group == &groups.back();
    const auto share = [&](std::optional<double> RankShares::*part) {
      return spread_text(group, format_percent,
                         [&](std::size_t at) { return RankShares{ranks[at].steady}.*part; });
    };
    rows.push_back(
        {skimmed > 0 && is_last ? sample_label(group.size(), skimmed)
                                : ranks_label(group, ranks, groups.size() > 1 && is_last),
         spread_text(group, format_seconds, [&](std::size_t at) { return ranks[at].step_s; }),
         share(&RankShares::computing), share(&RankShares::collectives),
         share(&RankShares::other_idle)});
  }
  return rows;
}

TableRows gpu_rows(const std::vector<GpuReport>& gpus) {
  TableRows rows{{"GPUs", "busy", "SMs", "memory", "energy"}};
  if (gpus.size() < 2) return rows;
  for (const Group& group :
       gpus.size() > most_ungrouped_rows ? group_gpus(gpus) : one_each(gpus.size())) {
    const auto counters = [&](std::size_t at) -> const GpuCounters& { return gpus[at].counters; };
    rows.push_back(
        {gpus_label(group, gpus),
         spread_text(group, format_percent, [&](std::size_t at) { return busy_share(gpus[at]); }),
         spread_text(group, format_percent,
                     [&](std::size_t at) { return counters(at).activity.sm_active; }),
         spread_text(group, format_bytes,
                     [&](std::size_t at) { return counters(at).peak_memory_bytes; }),
         spread_text(group, format_energy, [&](std::size_t at) { return counters(at).energy_j; })});
  }
  return rows;
}

}  // namespace gpuwhy

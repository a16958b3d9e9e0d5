#include "analysis/memory/growth.hpp"

#include <fmt/format.h>

#include <map>

#include "analysis/host/activity.hpp"
#include "analysis/memory/holdings.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// A cache that follows ever rarer large inputs does not rise in each of this many equal times.
constexpr int growth_parts = 8;
/// Each part must rise by the mean, to within this factor.
constexpr double growth_unevenness = 2.5;
/// One pass through a model's layers grows evenly too. A job that was seen to train has finished
/// one, and elsewhere a pass rarely takes as long as the second time.
constexpr Nanos least_growth_in_training = 2 * second;
constexpr Nanos least_growth_elsewhere = 10 * second;
/// A list of each layer's outputs changes by fewer between two counts.
constexpr std::int64_t least_gathered_tensors = 4;

/// Bytes a second, if the series rose evenly in that time.
std::optional<double> even_rate(const LevelSeries& series, Interval time) {
  const Nanos part = time.length() / growth_parts;
  std::array<double, growth_parts> ceilings{};
  for (int i = 0; i < growth_parts; ++i) {
    ceilings[i] = double(series.ceiling({time.start + i * part, time.start + (i + 1) * part}));
  }
  const double mean = (ceilings.back() - ceilings.front()) / (growth_parts - 1);
  for (int i = 1; i < growth_parts; ++i) {
    const double rise = ceilings[i] - ceilings[i - 1];
    if (rise <= mean / growth_unevenness || rise > mean * growth_unevenness) return std::nullopt;
  }
  return mean / to_seconds(part);
}

struct GatheredTensors {
  HeldTensors first;
  HeldTensors last;
  bool has_shrunk = false;

  double bytes() const { return double(last.bytes) - double(first.bytes); }
  bool has_graphs() const {
    return std::int64_t{last.with_graph} - first.with_graph >= least_gathered_tensors;
  }
  bool explains(const MemoryGrowth& growth) const {
    const double grown = growth.bytes_per_s * to_seconds(last.start - first.start);
    return !has_shrunk && std::int64_t{last.tensors} - first.tensors >= least_gathered_tensors &&
           (has_graphs() || 2 * bytes() >= grown);
  }
};

void add_variable(const EventSource& source, GpuId gpu, Nanos until, MemoryGrowth& growth) {
  std::map<std::pair<ProcessId, NameId>, GatheredTensors> variables;
  const Interval time{growth.time.start, until + second};
  for (Cursor rows{source.rows<HeldTensors>(time)}; const HeldTensors* row = rows.next();) {
    if (row->gpu != gpu || row->role != TensorRole::variable) continue;
    GatheredTensors& seen =
        variables.try_emplace({row->process, row->name}, GatheredTensors{*row, *row}).first->second;
    seen.has_shrunk |= row->tensors < seen.last.tensors;
    seen.last = *row;
  }
  const GatheredTensors* best = nullptr;
  for (const auto& [key, seen] : variables) {
    if (seen.explains(growth) && (best == nullptr || seen.bytes() > best->bytes())) best = &seen;
  }
  if (best == nullptr) return;
  growth.variable = source.catalog().names[best->last.name];
  growth.tensors = best->last.tensors;
  growth.keeps_graphs = best->has_graphs();
}

std::optional<MemoryGrowth> longest_rise(const LevelSeries& series, Nanos least,
                                         double level_share) {
  // A full GPU's last allocations are small.
  const Nanos end = series.time_of_reaching(0.99 * double(series.peak()));
  const auto level_time = double(series.time().end - series.peak_time());
  const Nanos first = std::max(series.time().start, series.time_of_reaching(1));
  for (Nanos length = end - first; length >= least && level_time <= level_share * double(length);
       length -= length / growth_parts) {
    const Interval time{end - length, end};
    const std::optional<double> rate = even_rate(series, time);
    if (!rate) continue;
    // It may have begun anywhere in the first part.
    const auto grown = double(series.ceiling(time) - series.ceiling({time.start, time.start + 1}));
    return {{{end - std::min(length, Nanos(grown / *rate * second)), end}, *rate}};
  }
  return std::nullopt;
}

}  // namespace

std::optional<MemoryGrowth> find_growth(const EventSource& source, GpuId gpu,
                                        const LevelSeries& series, double level_share) {
  const Nanos least = trains(source.catalog()) ? least_growth_in_training : least_growth_elsewhere;
  std::optional<MemoryGrowth> growth = longest_rise(series, least, level_share);
  if (!growth) return std::nullopt;
  const Holdings held{source, gpu, series.peak_time()};
  if (held.is_mostly_loaded(growth->time.start)) return std::nullopt;
  const std::vector<AllocationSite> sites = held.sites(growth->time.start);
  std::uint64_t placed = 0;
  for (const AllocationSite& site : sites) placed += site.bytes;
  if (!sites.empty() && 2 * sites[0].bytes >= placed) growth->place = sites[0].place;
  add_variable(source, gpu, series.time().end, *growth);
  return growth;
}

std::string MemoryGrowth::evidence(std::optional<double> step_s) const {
  const double seconds = to_seconds(time.length());
  const bool has_steps = step_s && *step_s > 0 && *step_s * growth_parts <= seconds;
  std::string text = fmt::format("Memory grew by {} a {} for {}.",
                                 format_bytes(bytes_per_s * (has_steps ? *step_s : 1)),
                                 has_steps ? "step" : "second", format_seconds(seconds));
  if (variable.empty()) return text;
  return text + fmt::format(" The variable {} gathered {}{}.", variable,
                            format_count(tensors, "tensor"),
                            keeps_graphs ? " with their autograd graphs" : "");
}

std::string MemoryGrowth::fix() const {
  if (keeps_graphs) return fmt::format("Call .item() or .detach() on what goes into {}.", variable);
  if (!variable.empty())
    return fmt::format("Move what goes into {} to the CPU, or keep less of it.", variable);
  return "Find what keeps or never frees each step's memory, such as a list of outputs or a sum "
         "of losses that were not detached. A smaller batch only delays the end.";
}

}  // namespace gpuwhy

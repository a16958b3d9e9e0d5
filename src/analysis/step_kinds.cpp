#include "analysis/step_kinds.hpp"

#include "analysis/phases.hpp"
#include "analysis/segment/step_parts.hpp"
#include "analysis/segment/step_times.hpp"

namespace gpuwhy {
namespace {

constexpr double least_kind_share = 0.02;

/// Its count and share are those of the sample. Adds to `traits` those of its operations.
StepKind describe(const std::vector<Occurrence>& group, const SampledSteps& sample,
                  const Catalog& catalog, const LaunchSites& sites, std::uint8_t& traits,
                  std::map<std::string, int>& kinds_with) {
  StepKind kind;
  std::vector<double> seconds;
  std::map<NameId, Nanos> kernels;
  UnionLength busy;
  double busy_ns = 0;
  for (const Occurrence& each : group) {
    kind.count += each.weight * each.steps;
    kind.share += each.weight * each.ns;
    seconds.push_back(each.ns / each.steps / second);
    for (const OpRange range : each.ops) {
      for (const OpDigest& op : std::span{sample.ops}.subspan(range.first, range.size())) {
        busy_ns += each.weight * double(busy.add({op.start, op.end}));
        kernels[op.is_kernel ? op.name() : 0] += op.is_kernel ? op.end - op.start : 0;
        traits |= op.traits;
      }
    }
  }
  kind.mean_s = kind.share / kind.count / second;
  kind.median_s = quantile(seconds, 0.5);
  kind.p95_s = quantile(seconds, 0.95);
  kind.gpu_utilization = std::min(1.0, busy_ns / std::max(1.0, kind.share));
  const NameId largest =
      std::ranges::max_element(kernels, {}, [](auto& each) { return each.second; })->first;
  for (const auto& [name, ns] : kernels) ++kinds_with[catalog.names[name]];
  Blame blame;
  sites.blame({{largest, 1}}, blame);
  kind.kernel = catalog.names[largest];
  kind.where = blame.place(catalog).where;
  return kind;
}

std::string_view name_within_step(std::uint8_t traits, bool is_single, const Loop& whole) {
  const bool accumulates = !is_single && (traits & trait::optimizer) == 0;
  if ((traits & (trait::optimizer | trait::backward)) != 0)
    return accumulates ? "micro-batch" : "update";
  if (whole.trains()) return "rollout";
  if ((traits & trait::attention) == 0) return "step";
  return is_single ? "prefill" : "decode";
}

}  // namespace

std::vector<StepKind> find_step_kinds(const PlannedFile& file, GpuId gpu, const LaunchSites& sites,
                                      const SweptGpu& swept) {
  const Plan& plan = file.plans.gpus.at(gpu);
  std::map<LoopId, std::vector<const Segment*>> timed;
  std::map<LoopId, double> loop_ns;
  std::map<LoopId, double> loop_steps;
  double all_ns = 0;
  for (const Segment& each : plan.segments) {
    if (each.is_timed && each.weight > 0) timed[each.loop].push_back(&each);
    const double ns = each.weight * each.pace.value_or(1) * each.ns();
    loop_ns[each.loop] += ns;
    loop_steps[each.loop] += each.weight * each.steps;
    all_ns += ns;
  }
  std::vector<StepKind> kinds;
  std::map<std::string, int> kinds_with;  // By kernel.
  std::vector<std::string> loop_places;
  for (const auto& [loop, steps] : timed) {
    if (loop_ns[loop] < least_kind_share * all_ns) continue;
    const SampledSteps sample = read_steps(file.source, gpu, steps);
    if (sample.steps.empty()) continue;
    const Groups groups = group_steps(sample);
    std::vector<StepKind> own;
    double sampled_ns = 0;
    double sampled_steps = 0;
    for (const Segment* step : sample.steps) sampled_steps += step->weight * step->steps;
    for (const auto& [key, group] : groups) {
      std::uint8_t traits = 0;
      StepKind& kind = own.emplace_back(
          describe(group, sample, file.source.catalog(), sites, traits, kinds_with));
      const bool is_single =
          key.second || (key.first == no_loop && groups.rbegin()->first.first != no_loop);
      kind.name = name_within_step(traits, is_single, file.survey.loops[loop]);
      sampled_ns += kind.share;
    }
    std::erase_if(own, [&](const StepKind& kind) {
      return kind.share < least_kind_share * sampled_ns || (kind.count < 2 && sampled_steps > 2);
    });
    for (StepKind& kind : own) {
      const std::string_view whole = loop_kind(plan, file.survey.loops, loop);
      if (groups.rbegin()->first.first == no_loop && (own.size() == 1 || whole != "steps"))
        kind.name = whole == "steps" ? "step" : whole;
      kind.count = std::round(kind.count * loop_steps[loop] / sampled_steps);
      kind.share *= loop_ns[loop] / sampled_ns / all_ns;
      kinds.push_back(kind);
      loop_places.push_back(
          own.size() == 1 && swept.loop_places.contains(loop) ? swept.loop_places.at(loop) : "");
    }
  }
  // A kernel that several kinds run is launched from several places.
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (kinds_with[kinds[i].kernel] > 1) kinds[i].where = loop_places[i];
  }
  std::ranges::stable_sort(kinds, std::greater{}, &StepKind::share);
  return kinds.size() > 1 ? kinds : std::vector<StepKind>{};
}

}  // namespace gpuwhy

#include "analysis/step_kinds.hpp"

#include "analysis/phases.hpp"
#include "analysis/segment/step_times.hpp"

namespace gpuwhy {
namespace {

/// Of a long loop, this many operations are read, in a few runs of steps.
constexpr double sampled_ops = 120'000;
constexpr std::size_t sampled_runs = 4;
/// A step of the same kernels with this many times the work is another kind, as a prefill is.
constexpr double larger_kind = 4;
constexpr double least_kind_share = 0.02;

struct Occurrence {
  std::vector<OpRange> ops;
  double ns = 0;
  double steps = 1;
  double weight = 1;
  std::array<double, 2> size{};
};

struct SampledSteps {
  std::vector<OpDigest> ops;
  std::vector<OpRange> ranges;
  std::vector<const Segment*> steps;  ///< One for each range.
};

SampledSteps read_steps(const EventSource& source, GpuId gpu,
                        const std::vector<const Segment*>& steps) {
  SampledSteps sample;
  std::map<NameId, std::uint8_t> traits;
  for (std::size_t run = 0; run < sampled_runs; ++run) {
    const std::size_t first = run * steps.size() / sampled_runs;
    std::size_t last = first;
    for (double ops = 0;
         last < (run + 1) * steps.size() / sampled_runs && ops * sampled_runs < sampled_ops;)
      ops += steps[last++]->work.ops;
    if (last == first) continue;
    Digester digester;
    Cursor rows{source.rows<GpuOp>({steps[first]->time.start, steps[last - 1]->time.end})};
    for (const Segment* step : std::span{steps}.subspan(first, last - first)) {
      if (step->work.ops > 2 * sampled_ops) continue;
      const std::size_t before = sample.ops.size();
      while (const GpuOp* op = rows.next(step->time.end - 1)) {
        if (lane_of(*op) != Lane{step->process, gpu} || op->start < step->time.start ||
            op->migration != Migration::none)
          continue;
        if (!traits.contains(op->name))
          traits[op->name] = kernel_traits(source.catalog().names[op->name]);
        digester.digest(*op, traits[op->name], sample.ops.emplace_back());
      }
      if (sample.ops.size() == before) continue;
      sample.ranges.push_back({before, sample.ops.size()});
      sample.steps.push_back(step);
    }
  }
  return sample;
}

/// Keyed by the inner loop, or none for the rest of a step, and by whether they are large.
using Groups = std::map<std::pair<LoopId, bool>, std::vector<Occurrence>>;

/// By blocks and by kernel time.
std::array<double, 2> size_of(const SampledSteps& sample, OpRange range) {
  std::array<double, 2> size{};
  for (const OpDigest& op : std::span{sample.ops}.subspan(range.first, range.size())) {
    size = {size[0] + op.blocks, size[1] + (op.is_kernel ? double(op.end - op.start) : 0)};
  }
  return size;
}

bool is_larger(std::array<double, 2> size, std::array<double, 2> usual) {
  return size[0] > larger_kind * usual[0] || size[1] > larger_kind * usual[1];
}

Groups group_steps(const SampledSteps& sample) {
  // In several steps at once, the search would find the steps themselves.
  std::vector<Loop> inner;
  LoopFinder finder{inner};
  finder.split(sample.ops, {sample.ranges[sample.ranges.size() / 2]});
  const std::vector<Piece> pieces = finder.split(sample.ops, sample.ranges, {}, false);
  std::map<LoopId, std::size_t> counts;
  for (const Piece& piece : pieces) ++counts[piece.loop];
  Groups groups;
  std::vector<Occurrence> rests(sample.steps.size());
  for (std::size_t step = 0; const Piece& piece : pieces) {
    const OpRange ops = piece.ops;
    while (sample.ranges[step].last <= ops.first) ++step;
    const Segment& whole = *sample.steps[step];
    const Loop* loop = piece.loop == no_loop ? nullptr : &inner[piece.loop];
    const std::array size = size_of(sample, ops);
    // A pair of like parts, such as a forward and a backward graph, is no loop. A generation's
    // first pass reads the prompt, however short that is.
    const bool is_inner = loop != nullptr && loop->is_step_like() &&
                          counts[piece.loop] >= 3 * rests.size() &&
                          !is_larger(size, size_of(sample, loop->typical)) &&
                          (loop->trains() || !loop->has(trait::attention) ||
                           2 * (ops.first - sample.ranges[step].first) >= ops.size());
    Occurrence& own = is_inner ? groups[{piece.loop, false}].emplace_back() : rests[step];
    const Nanos end =
        ops.last < sample.ranges[step].last ? sample.ops[ops.last].start : whole.time.end;
    own.ops.push_back(ops);
    own.ns += double(end - sample.ops[ops.first].start) * whole.pace.value_or(1);
    own.steps = is_inner ? 1 : whole.steps;
    own.weight = whole.weight;
    own.size = {own.size[0] + size[0] / own.steps, own.size[1] + size[1] / own.steps};
  }
  std::erase_if(rests, [](const Occurrence& each) { return each.ops.empty(); });
  std::ranges::stable_sort(rests, {}, &Occurrence::size);
  for (const Occurrence& each : rests)
    groups[{no_loop, is_larger(each.size, rests[rests.size() / 2].size)}].push_back(each);
  for (auto& [key, group] : groups)
    std::ranges::sort(group, {}, [](const Occurrence& each) { return each.ops[0].first; });
  return groups;
}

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

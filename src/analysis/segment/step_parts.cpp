#include "analysis/segment/step_parts.hpp"

namespace gpuwhy {
namespace {

/// Of a long loop, this many operations are read, in a few runs of steps.
constexpr double sampled_ops = 120'000;
constexpr std::size_t sampled_runs = 4;
/// A step of the same kernels with this many times the work is another kind, as a prefill is.
constexpr double larger_kind = 4;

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

}  // namespace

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

}  // namespace gpuwhy

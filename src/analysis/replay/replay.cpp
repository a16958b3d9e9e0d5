#include "analysis/replay/replay.hpp"

#include "analysis/replay/tracing_cost.hpp"
#include "analysis/segment/step_times.hpp"

namespace gpuwhy {
namespace {

/// Neighbouring steps affect each other, so a sample holds several unless they are large.
constexpr double sample_steps = 8;
constexpr double sample_ops = 5'000;
/// A stratum with less of the run than this is taken to be like the rest.
constexpr double least_stratum = 0.005;
/// These bound the time for one GPU, and the memory for all.
constexpr double most_ops_replayed = 150'000;
constexpr std::size_t most_nodes_kept = 1'000'000;

/// Consecutive segments that could be a sample.
struct Block {
  SampleTime time;
  double weighted_ns = 0;
  double ops = 0;
  double op_ns = 0;
  double steps = 0;
  std::optional<float> pace;
  LoopId loop = no_loop;

  double step_ns() const { return double(time.gpu.length()) / std::max(1.0, steps); }
  /// The share of its time in which the GPU is idle and the host's lead changes.
  double drift() const {
    if (!time.next_launch) return 0;
    const auto ns = double(time.gpu.length());
    const double change = std::abs(double(*time.next_launch - time.first_launch) - ns);
    return std::clamp(ns - op_ns, 0.0, change) / ns;
  }
};

int half_octave(double ns) { return int(2 * std::log2(ns + 1)); }

/// The cause of its longest stalls, and how long those are in each step. A step with a log may take
/// little longer than one without, but cannot stand for it.
using StallClass = std::pair<IdleCause, int>;
StallClass stall_class(const Block& block, const Stalls& stalls) {
  const ByCause<double> ns = stalls.time_in(block.time.gpu);
  const IdleCause cause = std::ranges::max(stall_causes, {}, [&](auto each) { return ns[each]; });
  if (ns[cause] <= most_replay_error * double(block.time.gpu.length())) return {};
  return {cause, half_octave(ns[cause] / std::max(1.0, block.steps))};
}

std::vector<std::vector<Block>> stratify(const Plan& plan, const SweptGpu& swept,
                                         const Survey& survey, Replay& replay) {
  const IntervalSet& suspensions = survey.holes.suspensions;
  const std::vector<Segment>& segments = plan.segments;
  const auto is_whole = [&](const Segment& each) {
    return each.weight > 0 && plan.holes.overlap({each.time.start + 1, each.time.end}) == 0 &&
           suspensions.overlap(each.time) == 0;
  };
  std::map<std::tuple<LoopId, bool, StallClass, int>, std::vector<Block>> alike;
  for (std::size_t first = 0, last = 0; first < segments.size();
       first = std::max(last, first + 1)) {
    const Segment& head = segments[first];
    const bool is_step = head.kind == Piece::step && swept.first_launches[first];
    Block block{.time = {head.time,
                         swept.first_launches[first].value_or(head.time.start),
                         {},
                         head.process},
                .pace = head.pace,
                .loop = is_step ? head.loop : no_loop};
    for (last = first;
         last < segments.size() && block.ops < sample_ops && block.steps < sample_steps; ++last) {
      const Segment& each = segments[last];
      const bool is_alike = is_step ? each.kind == Piece::step && each.loop == head.loop
                                    : block.ops == 0 || each.kind != Piece::step;
      const bool weighs_alike = std::abs(each.weight - head.weight) <= 1e-9 * head.weight;
      if (!is_whole(each) || !is_alike || each.process != head.process || !weighs_alike) break;
      if (each.work.ops == 0 && last == first && first > 0) break;
      block.time.gpu.end = each.time.end;
      block.weighted_ns += each.weight * each.ns();
      block.ops += each.work.ops;
      block.op_ns += each.work.op_ns;
      block.steps += each.steps;
    }
    if (last == first) {
      replay.unchanged_ns += head.weight * double(is_whole(head) ? head.time.length()
                                                                 : suspensions.overlap(head.time));
      continue;
    }
    if (is_step && last < segments.size() && block.ops <= most_sample_ops &&
        swept.first_launches[last] > block.time.first_launch) {
      block.time.next_launch = swept.first_launches[last];
    }
    alike[{block.loop, head.work.graph_launches > 0,
           stall_class(block, survey.stalls[head.process]), half_octave(block.step_ns())}]
        .push_back(block);
  }
  std::vector<std::vector<Block>> strata;
  strata.reserve(alike.size());
  for (auto& [key, blocks] : alike) strata.push_back(std::move(blocks));
  return strata;
}

double weighted_ns(const std::vector<Block>& blocks) {
  double sum = 0;
  for (const Block& block : blocks) sum += block.weighted_ns;
  return sum;
}

/// A sample is replayed round after round, so it should end as it began.
void keep_steadiest(std::vector<Block>& blocks) {
  const double least = std::ranges::min(blocks, {}, &Block::drift).drift();
  std::erase_if(blocks,
                [&](const Block& each) { return each.drift() > least + most_replay_error; });
}

double computing_ns(Graph& graph) { return graph.scale(1, std::mem_fn(&Node::computes)); }

/// The share by which the traced steps' usual time is uncertain, and so is their cost of tracing.
double margin_of_steps(const Plan& plan) {
  constexpr double least_margin = 0.01;
  // McGill's 95% interval of a median, which a rare stall does not widen.
  constexpr double margin_per_quartile_range = 1.58;
  std::vector<double> times;
  for (const Segment& each : plan.timed_steps()) times.push_back(each.step_ns());
  if (times.empty()) return least_margin;
  const double spread =
      (quantile(times, 0.75) - quantile(times, 0.25)) / (quantile(times, 0.5) + 1);
  return std::max(least_margin,
                  margin_per_quartile_range * spread / std::sqrt(double(times.size())));
}

double launching_ns_an_op(Graph& graph) {
  return graph.scale(1, IdleCause::launch) /
         double(std::ranges::count(graph.nodes, Node::op, &Node::role));
}

void compare_launching(std::span<Replay::Stratum> strata) {
  std::map<std::pair<LoopId, bool>, std::vector<Graph*>> by_loop;
  for (Replay::Stratum& stratum : strata) {
    for (auto& [graph, ns] : stratum.samples) {
      if (!graph.is_cyclic || stratum.loop == no_loop || launching_ns_an_op(graph) == 0) continue;
      by_loop[{stratum.loop, std::ranges::any_of(graph.nodes, &Node::in_graph)}].push_back(&graph);
    }
  }
  for (const auto& [loop, graphs] : by_loop) {
    double least = HUGE_VAL;
    for (Graph* graph : graphs) least = std::min(least, launching_ns_an_op(*graph));
    for (Graph* graph : graphs) graph->quickest_launch_share = least / launching_ns_an_op(*graph);
  }
}

double time_after(const Edit& edit, Graph graph) {
  edit(graph);
  return graph.replay();
}

/// Between trace windows, only the length of the stalls is known: a host that does nothing else.
void add_untraced_stalls(const Profile& stalls, Replay& replay) {
  if (stalls.ns == 0) return;
  Graph graph{.is_cyclic = true};
  double recurring_ns = 0;
  for (const IdleCause cause : stall_causes) {
    recurring_ns += stalls.idle[cause].recurring_ns();
    const auto count = std::int32_t(graph.nodes.size());
    graph.edges.push_back({count > 0 ? count - 1 : ~std::int32_t(stall_causes.size() - 1)});
    graph.nodes.push_back({.length = stalls.idle[cause].recurring_ns(),
                           .cause = cause,
                           .last_edge = std::uint32_t(count + 1)});
  }
  replay.unchanged_ns += stalls.ns - recurring_ns;
  if (recurring_ns == 0) return;
  Replay::Stratum& stratum = replay.strata.emplace_back();
  stratum.ns = recurring_ns;
  stratum.samples.emplace_back(std::move(graph), recurring_ns);
}

}  // namespace

void Replay::multiply(double gpus) {
  for (double* ns : {&unchanged_ns, &measured_ns, &unedited_ns}) *ns *= gpus;
  for (Stratum& stratum : strata) stratum.ns *= gpus;
}

void Replay::merge(Replay other, std::size_t gpu, double waiting) {
  measured_ns += other.measured_ns;
  unedited_ns += other.unedited_ns;
  std::size_t nodes = 0;
  for (const Stratum& stratum : strata) {
    for (const auto& [graph, ns] : stratum.samples) nodes += graph.nodes.size();
  }
  for (Stratum& stratum : other.strata) stratum.gpu = gpu;
  if (nodes < most_nodes_kept) {
    unchanged_ns += other.unchanged_ns;
    std::ranges::move(other.strata, std::back_inserter(strata));
  } else if (waiting > 0 && waiting < least_waiting) {
    least_waiting = waiting;
    straggler_strata = std::move(other.strata);
  }
}

Replay replay_gpu(const PlannedFile& file, GpuId gpu, Sweep& sweep, const SweptGpu& swept) {
  const Catalog& catalog = file.source.catalog();
  const Plan& plan = file.plans.gpus.at(gpu);
  // Up to a tenth is the difference between any two stretches of a job.
  Replay replay{.unchanged_ns = plan.unexplained_ns * 10 > double(plan.counted.length())
                                    ? plan.unexplained_ns
                                    : 0};
  std::vector<Interval> one_offs;
  for (const LongGap& gap : swept.long_gaps) {
    if (gap.is_one_off) one_offs.push_back(gap.time);
  }
  auto strata = stratify(plan, swept, file.survey, replay);
  std::ranges::stable_sort(strata, std::greater{}, weighted_ns);
  const double margin = margin_of_steps(plan);
  double ops = 0;
  for (std::vector<Block>& blocks : strata) {
    const double ns = weighted_ns(blocks);
    if (ns < least_stratum * swept.profile.ns || ops > most_ops_replayed) break;
    keep_steadiest(blocks);
    std::ranges::stable_sort(blocks, {}, &Block::step_ns);
    // The median, and for a large stratum the 5th and 95th percentiles.
    const std::size_t count =
        std::min<std::size_t>(blocks.size(), 5 * ns >= swept.profile.ns ? 3 : 1);
    Replay::Stratum stratum{
        .has_tracing_cost = !catalog.processes[blocks[0].time.process].cupti.empty(),
        .loop = blocks[0].loop};
    for (std::size_t i = 0; i < count; ++i) {
      const Block& block =
          blocks[count == 1 ? blocks.size() / 2
                            : blocks.size() / 20 +
                                  i * (blocks.size() - 1 - blocks.size() / 20 * 2) / (count - 1)];
      const Sample sample =
          read_sample(file.source, sweep, sweep.gpus.at(gpu).stretches(), block.time,
                      IntervalSet{one_offs}, file.survey.stalls[block.time.process]);
      if (sample.ops.empty() || sample.time.length() == 0) continue;
      ops += double(sample.ops.size());
      Graph graph = build_graph(sample, catalog);
      graph.steps = std::uint32_t(std::lround(block.steps));
      const double unedited = graph.replay();
      const double traced_ns = computing_ns(graph);
      if (stratum.has_tracing_cost || block.pace) {
        remove_tracing(graph, sample.recorded_operators,
                       block.pace ? std::optional{unedited * *block.pace} : std::nullopt, margin);
      }
      const double times = ns / double(count) / double(sample.time.length());
      const double baseline = graph.replay();
      replay.measured_ns += times * double(sample.time.length());
      replay.unedited_ns += times * unedited;
      replay.kernel_excess_ns += times * (traced_ns - computing_ns(graph));
      stratum.ns += times * baseline;
      stratum.samples.emplace_back(std::move(graph), baseline);
    }
    if (!stratum.samples.empty()) replay.strata.push_back(std::move(stratum));
  }
  compare_launching(replay.strata);
  add_untraced_stalls(plan.untraced_stalls, replay);
  return replay;
}

std::optional<Speedup> predict(const Replay& replay, const Profile& profile, const Edit& least,
                               const Edit& most, std::optional<double> power_headroom,
                               std::optional<std::size_t> gpu) {
  if (std::abs(replay.error().value_or(1)) > most_replay_error) return std::nullopt;
  const Edit hopeful = [&](Graph& job) {
    // A brief one may be only the slowest of its kind.
    for (Node& node : job.nodes) node.is_one_off = false;
    most(job);
  };
  const double unchanged = gpu ? 0 : replay.unchanged_ns;
  double now = unchanged;
  double slowest = unchanged;
  double quickest = unchanged;
  RatioEstimate work_left;
  RatioEstimate computing_left;
  const bool is_straggler =
      !replay.straggler_strata.empty() && replay.straggler_strata[0].gpu == gpu;
  for (const Replay::Stratum& stratum : is_straggler ? replay.straggler_strata : replay.strata) {
    if (stratum.gpu != gpu.value_or(stratum.gpu)) continue;
    std::vector<double> ratios;
    for (const auto& [graph, baseline] : stratum.samples) {
      Graph fixed = graph;
      const double computed_ns = computing_ns(fixed);
      least(fixed);
      computing_left.add(
          {stratum.ns / baseline * computing_ns(fixed), stratum.ns / baseline * computed_ns});
      ratios.push_back(fixed.replay() / baseline);
      fixed = stratum.has_tracing_cost ? with_most_tracing_removed(graph) : graph;
      const double hopeful_baseline = stratum.has_tracing_cost ? fixed.replay() : baseline;
      // Where the host bounds the job, a higher cost of tracing leaves less to gain.
      if (hopeful_baseline < (1 - most_kernel_tracing) * baseline) {
        ratios.push_back(time_after(least, fixed) / hopeful_baseline);
        ratios.push_back(time_after(hopeful, graph) / baseline);
      }
      const double op_ns = fixed.op_ns();
      hopeful(fixed);
      ratios.push_back(fixed.replay() / hopeful_baseline);
      const double times = stratum.ns / hopeful_baseline / double(stratum.samples.size());
      work_left.add({times * fixed.op_ns(), times * op_ns});
    }
    now += stratum.ns;
    slowest += stratum.ns * std::ranges::max(ratios);
    quickest += stratum.ns * std::ranges::min(ratios);
  }
  if (work_left.base() == 0) return std::nullopt;
  // No run is shorter than the GPU work that is left.
  const double high =
      now / std::max(quickest, now * profile.share(profile.busy_ns()) * work_left.ratio());
  // A GPU that no longer rests may reach its power limit, and then lowers its clock.
  if (power_headroom && computing_left.base() > 0)
    slowest = std::max(slowest, now * computing_left.ratio() / *power_headroom);
  return Speedup{std::min(now / slowest, high), high};
}

}  // namespace gpuwhy

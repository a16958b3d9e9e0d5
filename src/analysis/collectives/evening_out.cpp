#include "analysis/collectives/evening_out.hpp"

#include <valarray>

#include "analysis/collectives/joint_replay.hpp"
#include "analysis/means.hpp"
#include "analysis/straggler.hpp"

namespace gpuwhy {
namespace {

/// A choice: steps of one kind stand for the run if they are this much of it.
constexpr double least_share_of_steps = 0.9;

/// A rank's time between each two collectives of a step: on the host by cause, computing and
/// copying.
using StepWork = std::valarray<double>;
constexpr std::size_t kinds_of_work = idle_causes.size() + 2;

/// Calls `visit` with each node but the collectives, and its position in a StepWork.
void for_each_work(auto& graph, std::size_t collectives, const auto& visit) {
  for (std::size_t passed = 0; auto& node : graph.nodes) {
    const std::size_t kind = node.role != Node::op ? std::size_t(node.cause)
                                                   : idle_causes.size() + (node.computes() ? 0 : 1);
    if (is_collective(node)) {
      ++passed;
    } else {
      visit(node, passed % collectives * kinds_of_work + kind);
    }
  }
}

StepWork work_of(const Graph& graph, std::size_t collectives) {
  StepWork work(collectives * kinds_of_work);
  for_each_work(graph, collectives,
                [&](const Node& node, std::size_t at) { work[at] += node.length / graph.steps; });
  return work;
}

/// Moves the rank's work this share of the way to `target`.
void move_work(Graph& graph, const StepWork& target, double share) {
  const std::size_t collectives = target.size() / kinds_of_work;
  const StepWork own = work_of(graph, collectives);
  for_each_work(graph, collectives, [&](Node& node, std::size_t at) {
    if (own[at] > 0) node.length *= 1 + share * (target[at] / own[at] - 1);
  });
}

/// Each rank's stratum with the most time. Empty unless each has one of its own.
std::vector<const Replay::Stratum*> main_strata(const Summary& run) {
  std::map<std::size_t, const Replay::Stratum*> by_gpu;
  for (const auto* strata : {&run.replay.strata, &run.replay.straggler_strata}) {
    for (const Replay::Stratum& stratum : *strata) {
      const Replay::Stratum*& most = by_gpu[stratum.gpu];
      if (most == nullptr || stratum.ns > most->ns) most = &stratum;
    }
  }
  std::vector<const Replay::Stratum*> chosen;
  for (const RankSummary& rank : run.ranks) {
    const auto found = by_gpu.extract(rank.gpu);
    if (!found) return {};
    chosen.push_back(found.mapped());
  }
  return chosen;
}

/// One sample of each rank.
struct JointSample {
  const Summary& run;
  const std::vector<Graph>& graphs;
  const JointReplay& joint;

  std::optional<Speedup> gain() const {
    const double now = joint.step_ns(graphs);
    if (!is_true_to_run(now)) return std::nullopt;
    return Speedup{now / shared_out(0.5), now / std::min(shared_out(1), without_extra_work())};
  }

  bool is_true_to_run(double step_ns) const {
    const double least_wait = waiting_share(run.ranks[run.straggler->position].report.steady);
    Mean measured;
    for (std::size_t rank = 0; rank < graphs.size(); ++rank) {
      const double own_ns = graphs[rank].replay() / graphs[rank].steps;
      measured.add(own_ns);
      // A graph that lacks the host's wait for a collective has it as work, which no fix would end.
      const double wait = waiting_share(run.ranks[rank].report.steady) - least_wait;
      if (joint.step_ns({&graphs[rank], 1}) > own_ns * (1 - wait / 2 + most_replay_error / 2))
        return false;
    }
    return std::abs(step_ns / measured.value().value_or(1) - 1) <= most_replay_error;
  }

  StepWork mean_work(bool with_slow) const {
    StepWork sum(joint.collectives_in_step() * kinds_of_work);
    double weights = 0;
    for (std::size_t rank = 0; rank < graphs.size(); ++rank) {
      if (!with_slow && std::ranges::binary_search(run.straggler->slow, rank)) continue;
      const auto weight = double(run.gpus[run.ranks[rank].gpu].weight);
      sum += weight * work_of(graphs[rank], joint.collectives_in_step());
      weights += weight;
    }
    return sum / weights;
  }

  double shared_out(double share) const {
    const StepWork mean = mean_work(true);
    std::vector<Graph> fixed = graphs;
    for (Graph& graph : fixed) move_work(graph, mean, share);
    return joint.step_ns(fixed);
  }

  double without_extra_work() const {
    const StepWork usual = mean_work(false);
    std::vector<Graph> fixed = graphs;
    for (const std::size_t slow : run.straggler->slow) move_work(fixed[slow], usual, 1);
    return joint.step_ns(fixed);
  }
};

/// The share of a GPU's replayed time that one of its strata has.
double share_of_stratum(const Replay& replay, const Replay::Stratum& main) {
  double all_ns = 0;
  for (const auto* strata : {&replay.strata, &replay.straggler_strata}) {
    for (const Replay::Stratum& stratum : *strata)
      all_ns += stratum.gpu == main.gpu ? stratum.ns : 0;
  }
  return main.ns / all_ns;
}

}  // namespace

std::optional<Speedup> gain_of_evening_out(const Summary& run) {
  const std::vector<const Replay::Stratum*> strata = main_strata(run);
  if (!run.straggler || strata.empty() ||
      std::abs(run.replay.error().value_or(1)) > most_replay_error)
    return std::nullopt;
  const Replay::Stratum& slowest = *strata[run.straggler->position];
  const double share = share_of_stratum(run.replay, slowest);
  if (share < least_share_of_steps) return std::nullopt;
  Speedup all{HUGE_VAL, 1};
  for (std::size_t at = 0; at < slowest.samples.size(); ++at) {
    std::vector<Graph> graphs;
    graphs.reserve(strata.size());
    for (const Replay::Stratum* stratum : strata)
      graphs.push_back(stratum->samples[std::min(at, stratum->samples.size() - 1)].first);
    const std::optional<JointReplay> joint = JointReplay::of(graphs);
    const auto gain = joint ? JointSample{run, graphs, *joint}.gain() : std::nullopt;
    if (!gain) return std::nullopt;
    all = {std::min(all.low, gain->low), std::max(all.high, gain->high)};
  }
  return Speedup{std::clamp(1 / (1 - share + share / all.low), 1.0, all.high), all.high};
}

}  // namespace gpuwhy

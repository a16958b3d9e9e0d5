#include "analysis/collectives/joint_replay.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gpuwhy {
namespace {

/// Takes one rank through its graph, round after round, from one collective to the next.
class RankRunner {
 public:
  explicit RankRunner(const Graph& graph)
      : graph_{graph}, ends_(graph.nodes.size()), ends_before_(graph.nodes.size()) {}

  /// Returns when its next collective starts.
  double arrive() {
    for (;;) {
      const Node& node = graph_.nodes[node_];
      double ready = -HUGE_VAL;
      for (; edge_ < node.last_edge; ++edge_) {
        const Edge& edge = graph_.edges[edge_];
        if (edge.kind == Edge::wait && !node.blocks) continue;
        const double after = edge.from < 0 ? ends_before_[~edge.from] : ends_[edge.from];
        ready = std::max(ready, after + edge.delay);
      }
      if (is_collective(node)) return ready;
      leave(ready + node.length);
    }
  }

  void leave(double time) {
    ends_[node_++] = time;
    if (node_ < graph_.nodes.size()) return;
    ends_.swap(ends_before_);
    node_ = edge_ = 0;
  }

 private:
  const Graph& graph_;
  std::vector<double> ends_;
  std::vector<double> ends_before_;
  std::size_t node_ = 0;
  std::size_t edge_ = 0;
};

}  // namespace

std::optional<JointReplay> JointReplay::of(std::span<const Graph> ranks) {
  std::vector<std::vector<double>> lengths;
  for (const Graph& graph : ranks) {
    const auto count = std::size_t(std::ranges::count_if(graph.nodes, is_collective));
    if (!graph.is_cyclic || graph.steps == 0 || count == 0) return std::nullopt;
    if (lengths.empty()) lengths.resize(count / graph.steps);
    if (count != lengths.size() * graph.steps) return std::nullopt;
    for (std::size_t at = 0; const Node& node : graph.nodes) {
      if (is_collective(node)) lengths[at++ % lengths.size()].push_back(node.length);
    }
  }
  JointReplay joint;
  for (std::vector<double>& all : lengths) {
    // In each step one rank is last, and its time is the transfer.
    const auto last_ones = std::ssize(all) / std::ssize(ranks);
    std::ranges::sort(all);
    joint.transfer_ns_.push_back(std::accumulate(all.begin(), all.begin() + last_ones, 0.0) /
                                 double(last_ones));
  }
  return joint;
}

double JointReplay::step_ns(std::span<const Graph> ranks) const {
  std::vector<RankRunner> runners(ranks.begin(), ranks.end());
  const std::uint32_t steps = std::ranges::max_element(ranks, {}, &Graph::steps)->steps;
  double start = 0;
  double end = 0;
  // As in Graph::replay, two rounds find the pace.
  for (std::uint32_t step = 0; step < 3 * steps; ++step) {
    if (step == 2 * steps) start = end;
    for (const double transfer_ns : transfer_ns_) {
      end = -HUGE_VAL;
      for (RankRunner& runner : runners) end = std::max(end, runner.arrive() + transfer_ns);
      for (RankRunner& runner : runners) runner.leave(end);
    }
  }
  return std::max(1.0, (end - start) / steps);
}

}  // namespace gpuwhy

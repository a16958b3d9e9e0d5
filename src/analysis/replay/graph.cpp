#include "analysis/replay/graph.hpp"

#include <algorithm>
#include <cmath>

namespace gpuwhy {

double Graph::replay() const {
  // The first round starts on an idle GPU, and the second finds its pace.
  const int rounds = is_cyclic ? 3 : 1;
  std::vector<double> ends(nodes.size());
  std::vector<double> ends_before(nodes.size());
  double start = HUGE_VAL;
  double end = 0;
  for (int round = 0; round < rounds; ++round) {
    if (is_cyclic) start = end;
    std::size_t at = 0;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const Node& node = nodes[i];
      double ready = -HUGE_VAL;
      for (; at < node.last_edge; ++at) {
        const Edge& edge = edges[at];
        if (edge.kind == Edge::wait && !node.blocks) continue;
        ready = std::max(ready,
                         (edge.from < 0 ? ends_before[~edge.from] : ends[edge.from]) + edge.delay);
      }
      ends[i] = ready + node.length;
      if (is_cyclic || node.role == Node::op) end = std::max(end, ends[i]);
      if (!is_cyclic && node.role == Node::op) start = std::min(start, ready);
    }
    ends.swap(ends_before);
  }
  return std::max({end - start, background_ns, 1.0});
}

double Graph::op_ns() const {
  double sum = 0;
  for (const Node& node : nodes) sum += node.role == Node::op ? node.length : 0;
  return sum;
}

}  // namespace gpuwhy

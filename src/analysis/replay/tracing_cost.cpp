#include "analysis/replay/tracing_cost.hpp"

#include <algorithm>
#include <ranges>

namespace gpuwhy {
namespace {

/// Measured on an H100: what tracing adds to a launch, and to a graph's node of 1.2 µs.
constexpr double launch_tracing_ns = 5'000;
constexpr double node_tracing_ns = 800;
/// bench/operators.py: 460 ns for each operator of a transformer, of which one in three is kept.
constexpr double operator_tracing_ns = 1'400;
/// Both together, on the slowest host measured. On a Xeon, the windows of bench/overhead.py cost
/// 19 µs a launch in training, and 25 µs in text generation.
constexpr double most_launch_tracing_ns = 25'000;
constexpr double shortest_node_ns = 1'200;
/// Measured on an H200 by bench/kernel_tracing_cost.cu: what it adds to a kernel for each block
/// that an SM runs.
constexpr double block_tracing_ns = 3.6;
/// There, an SM held eight blocks at once, which hid each other's delay.
constexpr double most_block_tracing_ns = 8 * block_tracing_ns;
/// On Xeon hosts a graph's launch took 19 µs, and when traced 1.1 to 2.2 µs for each node.
constexpr double node_launch_tracing_ns = 2'200;
constexpr double graph_launch_ns = 19'000;

/// Unless the untraced steps show more, tracing is taken to have at most doubled the host's calls.
constexpr double least_unmeasured_factor = 0.5;

bool is_slowed(const Node& node) {
  return node.is_host(IdleCause::launch) || node.is_host(IdleCause::sync);
}

/// The call that launches a CUDA graph comes just before that graph's operations.
void hasten_graph_launches(Graph& graph) {
  double nodes = 0;
  for (Node& node : graph.nodes | std::views::reverse) {
    if (nodes > 0 && node.role == Node::call && node.is_host(IdleCause::launch)) {
      node.length = std::max(std::min(node.length, graph_launch_ns),
                             node.length - nodes * node_launch_tracing_ns);
    }
    nodes = node.in_graph ? nodes + 1 : 0;
  }
}

void shorten_graph_nodes(Graph& graph, double share_of_cost) {
  for (Node& node : graph.nodes) {
    if (!node.in_graph) continue;
    node.length -= share_of_cost * node_tracing_ns *
                   std::min(1.0, node.length / (node_tracing_ns + shortest_node_ns));
  }
}

/// Tracing slows some graphs' nodes less than others. They lose only what the host's cost cannot
/// explain, since a GPU that seems quicker than it is would promise too much.
double share_of_node_cost(Graph job, double target_ns, double margin) {
  job.scale(least_unmeasured_factor, is_slowed);
  const double with_cost = job.replay();
  shorten_graph_nodes(job, 1);
  const double shown_ns = with_cost - job.replay();
  if (shown_ns <= margin * target_ns) return 1;
  return std::clamp((with_cost - target_ns) / shown_ns, 0.0, 1.0);
}

}  // namespace

void remove_tracing(Graph& graph, std::size_t operators, std::optional<double> target_ns,
                    double margin) {
  graph.scale(0, IdleCause::tracer);
  hasten_graph_launches(graph);
  double launches = 0;
  for (Node& node : graph.nodes) {
    launches += node.role == Node::op && !node.in_graph;
    if (node.computes()) node.length -= std::min(node.length / 2, block_tracing_ns * node.sm_share);
  }
  shorten_graph_nodes(graph, target_ns ? share_of_node_cost(graph, *target_ns, margin) : 1);
  const auto hasten = [&](Graph& job, double factor) {
    job.scale(factor, is_slowed);
    // Counting migrations slows each of them.
    for (Node& node : job.nodes) {
      if (!target_ns) break;
      node.length -= (1 - factor) * node.fault_ns;
      node.fault_ns *= float(factor);
      node.migration_ns = std::min(node.migration_ns, node.fault_ns);
    }
  };
  const auto time_at = [&](double factor) {
    Graph trial = graph;
    hasten(trial, factor);
    return trial.replay();
  };
  constexpr double least_factor = 0.25;
  const double goal = target_ns ? std::max(*target_ns, time_at(least_factor)) : 0;
  const double slowed_ns = graph.scale(1, is_slowed);
  const auto factor_for = [&](double cost_ns) {
    double factor = std::max(least_unmeasured_factor, 1 - cost_ns / (slowed_ns + 1));
    if (!target_ns) return factor;
    // Of the costs that explain the measured time, the nearest to that one. Behind a
    // busy GPU the host's cost does not show, but it would once a fix has shortened the kernels.
    const double time = time_at(factor);
    const double aim = std::clamp(time, (1 - margin) * goal, (1 + margin) * goal);
    double low = time > aim ? least_factor : factor;
    for (factor = time < aim ? 1 : factor; factor - low > 0.01;) {
      const double middle = (low + factor) / 2;
      (time_at(middle) > aim ? factor : low) = middle;
    }
    return factor;
  };
  const double factor =
      factor_for(launches * launch_tracing_ns + double(operators) * operator_tracing_ns);
  graph.least_launch_share = std::min(1.0, factor_for(launches * most_launch_tracing_ns) / factor);
  hasten(graph, factor);
  // The rest was a wait for a rank that tracing slowed more.
  const double excess_ns = target_ns ? graph.replay() - (1 + margin) * *target_ns : 0;
  if (excess_ns > 0)
    graph.scale(std::max(0.0, 1 - excess_ns / (graph.scale(1, is_collective) + 1)), is_collective);
}

Graph with_most_tracing_removed(Graph graph) {
  graph.scale(graph.least_launch_share, is_slowed);
  for (Node& node : graph.nodes) {
    if (!node.computes()) continue;
    const double most_ns =
        std::min(most_kernel_tracing * node.length, most_block_tracing_ns * node.sm_share);
    node.length -= std::max(0.0, most_ns - block_tracing_ns * node.sm_share);
  }
  return graph;
}

}  // namespace gpuwhy

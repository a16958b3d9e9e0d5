#pragma once

#include <functional>
#include <span>
#include <vector>

#include "analysis/efficiency/waste.hpp"
#include "analysis/profile/subject.hpp"

namespace gpuwhy {

/// Something that takes time on the host or on a GPU. It starts when all its edges allow.
struct Node {
  enum Role : std::uint8_t {
    work,  ///< The host, outside CUDA.
    call,
    wait,  ///< The host's time from the end of what it waited for.
    op,
  };

  double length = 0;
  Role role = work;
  IdleCause cause = IdleCause::unknown;  ///< Of the host's nodes: what the GPU would be idle for.
  CostKind kind = CostKind::compute;     ///< Of an operation, and of the nodes of its launch.
  bool in_graph = false;
  bool is_upload = false;
  bool is_one_off = false;  ///< Host work that a fix for its cause may not reach.
  bool blocks = true;       ///< Whether its `wait` edges hold.
  std::uint32_t last_edge =
      0;                   ///< Its edges end here, and begin where those of the node before end.
  float bytes = 0;         ///< Copied, or migrated because of its page faults.
  float sm_share = 1;      ///< Its blocks for each SM.
  float thread_share = 1;  ///< Its threads, of those that the GPU can hold.
  float migration_ns = 0;  ///< The time in which pages moved for it,
  float fault_ns = 0;      ///< and that from its first fault to the end of its last.
  Waste waste{};           ///< Of a kernel, and of the nodes of its launch.

  bool is_op(CostKind of) const { return role == op && kind == of; }
  bool computes() const { return role == op && kind <= CostKind::small_grid; }
  bool is_host(IdleCause of) const { return role != op && cause == of && !is_one_off; }
};

inline bool is_collective(const Node& node) {
  return node.is_op(CostKind::communication) || node.is_op(CostKind::point_to_point);
}

struct Edge {
  enum Kind : std::uint8_t { host, launch, gpu, wait };

  std::int32_t from = 0;  ///< A node, or the complement of one in the round before.
  float delay = 0;
  Kind kind = host;
};

/// The dependencies among the calls and operations of a part of a job. A fix is an edit to it.
struct Graph {
  std::vector<Node> nodes;  ///< Each comes after those that it depends on.
  std::vector<Edge> edges;
  /// Whole steps are replayed round after round, so that the host may get ahead of the GPU.
  /// Otherwise there is one round, and the round before it ends at 0.
  bool is_cyclic = false;
  std::uint32_t steps = 0;  ///< In a round.
  /// Work that an edit moved beside the rest still takes this long.
  double background_ns = 0;
  /// What is left of the host's time for launches and waits, if tracing cost it the most.
  double least_launch_share = 1;
  /// Its time for a launch in the quickest sample of the same loop, over that in this one.
  double quickest_launch_share = 1;

  /// The time of a round.
  double replay() const;
  double op_ns() const;

  /// Multiplies the lengths of the nodes that `is_chosen` accepts, and returns what they were.
  template <class IsChosen>
  double scale(double factor, const IsChosen& is_chosen) {
    double sum = 0;
    for (Node& node : nodes) {
      if (!is_chosen(node)) continue;
      sum += node.length;
      node.length *= factor;
    }
    return sum;
  }
  double scale(double factor, IdleCause cause) {
    return scale(factor, [cause](const Node& node) { return node.is_host(cause); });
  }
  double scale(double factor, CostKind kind) {
    return scale(factor, [kind](const Node& node) { return node.is_op(kind); });
  }
  /// The chosen nodes take no time, and hold nothing up.
  template <class IsChosen>
  void remove(const IsChosen& is_chosen) {
    for (std::uint32_t first = 0; Node & node : nodes) {
      const auto own = std::span{edges}.subspan(first, node.last_edge - first);
      first = node.last_edge;
      if (!is_chosen(node)) continue;
      node.length = node.bytes = 0;
      node.blocks = false;
      for (Edge& edge : own)
        edge.delay = edge.kind == Edge::host ? edge.delay : std::min(0.F, edge.delay);
    }
  }
  void run_in_background(double ns) { background_ns = std::max(background_ns, ns); }

  /// The host no longer waits for the GPU for this cause.
  void drop_waits(IdleCause cause) {
    remove([cause](const Node& node) { return node.role == Node::wait && node.cause == cause; });
  }
};

using Edit = std::function<void(Graph&)>;

}  // namespace gpuwhy

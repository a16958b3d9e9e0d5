#include <fmt/format.h>

#include <vector>

#include "cuda/l2/driver_window.hpp"
#include "cuda/l2/stream_cache.hpp"
#include "gpuwhy/error.hpp"
#include "gpuwhy/l2_policy.hpp"

namespace gpuwhy {
namespace {

/// Returns false where the window is empty and the GPU has none to clear.
bool admit_window(StreamRef stream, const AccessPolicyWindow& window) {
  const StreamCache cache{stream};
  const L2Limits limits = cache.limits();
  refuse(check_window(window, limits, cache.allocation_at(window.base_ptr)));
  return limits.support != L2Support::none;
}

CUgraphNodeType type_of_node(CUgraphNode node) {
  CUgraphNodeType type{};
  check_cuda(l2_api().node_type(node, &type), "read a graph node's type");
  return type;
}

void collect_kernel_nodes(CUgraph graph, std::vector<CUgraphNode>& kernels) {
  std::size_t count = 0;
  check_cuda(l2_api().graph_nodes(graph, nullptr, &count), "count the graph's nodes");
  if (count == 0) return;
  std::vector<CUgraphNode> nodes(count);
  check_cuda(l2_api().graph_nodes(graph, nodes.data(), &count), "list the graph's nodes");
  for (CUgraphNode node : nodes) {
    const CUgraphNodeType type = type_of_node(node);
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) kernels.push_back(node);
    if (type != CU_GRAPH_NODE_TYPE_GRAPH) continue;
    CUgraph child = nullptr;
    check_cuda(l2_api().child_graph(node, &child), "open a child graph");
    collect_kernel_nodes(child, kernels);
  }
}

void write_node_window(CUgraphNode node, const AccessPolicyWindow& window) {
  const CUlaunchAttributeValue value = attribute_value(window);
  check_cuda(l2_api().set_node_attribute(node, CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, &value),
             "set a kernel node's window");
}

}  // namespace

L2Limits l2_limits(StreamRef stream) { return StreamCache{stream}.limits(); }

L2Policy current_l2_policy(StreamRef stream) {
  const StreamCache cache{stream};
  if (cache.limits().support == L2Support::none) return {};
  return {.window = cache.window(), .set_aside_bytes = cache.set_aside()};
}

void validate_window(StreamRef stream, const AccessPolicyWindow& window) {
  admit_window(stream, window);
}

void set_stream_window(StreamRef stream, const AccessPolicyWindow& window) {
  if (admit_window(stream, window)) StreamCache{stream}.set_window(window);
}

std::size_t set_graph_window(CUgraph graph, const AccessPolicyWindow& window) {
  if (graph == nullptr) throw InputError{"the graph is null"};
  const bool has_windows = admit_window(CU_STREAM_LEGACY, window);
  std::vector<CUgraphNode> kernels;
  collect_kernel_nodes(graph, kernels);
  if (has_windows) {
    for (CUgraphNode node : kernels) write_node_window(node, window);
  }
  return kernels.size();
}

void set_node_window(CUgraphNode node, const AccessPolicyWindow& window) {
  if (node == nullptr) throw InputError{"the graph node is null"};
  const bool has_windows = admit_window(CU_STREAM_LEGACY, window);
  if (const CUgraphNodeType type = type_of_node(node); type != CU_GRAPH_NODE_TYPE_KERNEL) {
    throw InputError{fmt::format("only a kernel node takes a window, but this node's type is {}",
                                 static_cast<int>(type))};
  }
  if (has_windows) write_node_window(node, window);
}

}  // namespace gpuwhy

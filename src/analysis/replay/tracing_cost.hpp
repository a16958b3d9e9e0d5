#pragma once

#include <optional>

#include "analysis/replay/graph.hpp"

namespace gpuwhy {

/// On an H200, no kernel of many blocks took longer by more than this share when it was traced.
constexpr double most_kernel_tracing = 0.04;

/// `target_ns` is the measured time without tracing, to within the share `margin`. Without one, the
/// usual cost is taken out.
void remove_tracing(Graph& graph, std::size_t operators, std::optional<double> target_ns,
                    double margin);

/// The same graph if tracing cost the most that it can.
Graph with_most_tracing_removed(Graph graph);

}  // namespace gpuwhy

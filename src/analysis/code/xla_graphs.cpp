#include "analysis/code/xla_graphs.hpp"

#include <map>

#include "support/text.hpp"

namespace gpuwhy {
namespace {

/// One operation of a graph.
struct Thunk {
  NameId range = 0;
  std::string stem;

  bool operator==(const Thunk&) const = default;
  bool is_library_call() const { return has_any_part(stem, {"custom_call", "cublas", "cudnn"}); }
};
using Thunks = std::vector<Thunk>;

/// A kernel is named after the first of the operations that are alike, so numbers say nothing.
std::string stem_of(std::string name) {
  std::ranges::replace(name, '-', '_');
  name.resize(name.find_last_not_of("._0123456789") + 1);
  return name;
}

/// XLA makes a graph's nodes in the order in which they run, and then launches a command buffer.
std::vector<Thunks> graphs_of(const EventSource& source) {
  // Graphs are made as a module first runs, so a long job's later ranges are not worth reading.
  constexpr std::size_t most_ranges_read = 1 << 20;
  constexpr std::string_view key = "hlo_op=";
  const std::vector<std::string>& names = source.catalog().names;
  const auto launches_graph = [](const std::string& name) {
    return name.starts_with("Thunk:#hlo_op=command_buffer");
  };
  if (std::ranges::none_of(names, launches_graph)) return {};
  std::vector<Thunks> graphs;
  Thunks open;
  std::size_t read = 0;
  for (Cursor rows{source.rows<Range>()}; const Range* row = rows.next();) {
    if (++read > most_ranges_read) break;
    const std::string& name = names[row->name];
    if (launches_graph(name) && !open.empty() && std::ranges::count(graphs, open) == 0)
      graphs.push_back(open);
    if (launches_graph(name) || name.starts_with("XlaModule:#")) {
      open.clear();
    } else if (name.starts_with("Thunk:#") && contains(name, key)) {
      const std::size_t start = name.find(key) + key.size();
      std::string stem = stem_of(name.substr(start, name.find_first_of(",#", start) - start));
      if (stem != "copy") open.push_back({row->name, std::move(stem)});
    }
  }
  return graphs;
}

/// The range of each kernel, or nothing if the kernels are not those of the thunks. A library's
/// call is one product, with any helpers.
std::vector<NameId> align(std::span<const NameId> kernels, const Thunks& thunks,
                          const Catalog& file, KernelTraitsTable& traits) {
  std::vector<NameId> ranges;
  auto next = thunks.begin();
  bool is_in_call = false;
  bool has_product = false;
  for (const NameId kernel : kernels) {
    const bool has_next = next != thunks.end();
    const bool is_own = has_next && next->stem == stem_of(file.names[kernel]);
    const bool is_product =
        traits[kernel].is_matrix_work() && !contains(file.names[kernel], "splitKreduce");
    const bool begins_call =
        has_next && next->is_library_call() && (!is_in_call || (is_product && has_product));
    if (is_own || begins_call) {
      is_in_call = !is_own;
      has_product = false;
      ++next;
    } else if (!is_in_call || contains(file.names[kernel], "_fusion")) {
      return {};
    }
    has_product |= is_product;
    ranges.push_back(next[-1].range);
  }
  return next == thunks.end() ? ranges : std::vector<NameId>{};
}

}  // namespace

void name_xla_graph_kernels(std::span<CodeOp> ops, const EventSource& source,
                            KernelTraitsTable& traits) {
  const Catalog& file = source.catalog();
  const std::vector<Thunks> graphs = graphs_of(source);
  if (graphs.empty()) return;
  std::map<std::uint64_t, std::vector<CodeOp*>> launches;
  for (CodeOp& op : ops) {
    if (op.in_graph && op.kind == OpKind::kernel)
      launches[launch_key(op.process, op.correlation)].push_back(&op);
  }
  std::map<std::vector<NameId>, std::vector<NameId>> known;
  for (const auto& [key, launch] : launches) {
    std::vector<NameId> kernels;
    for (const CodeOp* op : launch) kernels.push_back(op->name);
    const auto [entry, is_new] = known.try_emplace(kernels);
    std::vector<NameId>& ranges = entry->second;
    for (auto graph = graphs.rbegin(); is_new && ranges.empty() && graph != graphs.rend(); ++graph)
      ranges = align(kernels, *graph, file, traits);
    for (std::size_t at = 0; at < ranges.size(); ++at) launch[at]->code.annotation = ranges[at];
  }
}

}  // namespace gpuwhy

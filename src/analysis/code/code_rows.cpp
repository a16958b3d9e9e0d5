#include <set>

#include "analysis/code/code_report.hpp"
#include "analysis/code/module_path.hpp"
#include "analysis/code/site_labels.hpp"

namespace gpuwhy {
namespace {

/// This keeps a testlog small.
constexpr std::size_t most_gpu_code_rows = 200;

struct CodeRow {
  std::string source;
  CodeProfile::Time time;
  std::map<NameId, double> kernels;

  NameId main_kernel() const {
    return std::ranges::max_element(kernels, {}, [](auto& each) { return each.second; })->first;
  }
};
/// By line, module and operator.
using CodeRows = std::map<std::array<std::string, 3>, CodeRow>;

/// A launch borrows the stack of one that follows the same kernels. In a row of like layers that
/// may be any of them, so their times cannot be told apart.
void join_like_layers(CodeRows& rows) {
  constexpr std::size_t least_in_a_row = 3;
  std::map<CodeRows::key_type, std::vector<CodeRows::key_type>> siblings;
  std::map<std::pair<CodeRows::key_type, NameId>, std::size_t> counts;
  std::set<CodeRows::key_type> joined;
  for (const auto& [key, row] : rows) {
    const CodeRows::key_type starred{key[0], with_stars(key[1]), key[2]};
    if (starred == key) continue;
    siblings[starred].push_back(key);
    if (++counts[{starred, row.main_kernel()}] == least_in_a_row) joined.insert(starred);
  }
  // A star stands for all numbers.
  for (const CodeRows::key_type& starred : joined) {
    for (const CodeRows::key_type& key : siblings[starred]) {
      const CodeRow layer = std::move(rows.extract(key).mapped());
      CodeRow& all = rows.try_emplace(starred, CodeRow{layer.source}).first->second;
      all.time.add(layer.time);
      for (const auto& [kernel, ns] : layer.kernels) all.kernels[kernel] += ns;
    }
  }
}

void add_rates(const CodeProfile::Time& time, GpuCode& row) {
  // Else the rates would be those of a few of its calls.
  if (2 * time.shaped_ns <= time.ns) return;
  row.flops_per_s = time.flops / time.shaped_ns * second;
  // Faster than the GPU's memory: the tensors are broadcast, or come from its cache.
  if (time.limit_ns > time.rated_ns) return;
  row.bytes_per_s = time.bytes / time.shaped_ns * second;
  if (2 * time.rated_ns > time.ns) row.peak_share = time.limit_ns / time.rated_ns;
}

}  // namespace

std::vector<GpuCode> code_rows(const Summary& run) {
  SiteLabels labels_of{run.code.catalog()};
  CodeRows groups;
  bool joins_passes = false;
  for (const auto& [site, time] : run.gpu_code.sites) {
    const auto [place, module, operation] = labels_of(site);
    CodeRow& group =
        groups.try_emplace({place.where, module, operation}, CodeRow{place.source}).first->second;
    group.time.add(time);
    group.kernels[site.kernel] += time.ns;
    joins_passes |= time.backward_ns > 0;
  }
  if (run.run.origin == Origin::recording) join_like_layers(groups);
  std::vector<GpuCode> rows;
  for (const auto& [key, group] : groups) {
    if (!(group.time.ns > 0)) continue;
    GpuCode& row =
        rows.emplace_back(GpuCode{key[0], group.source, key[1], key[2],
                                  run.code.catalog().names[group.main_kernel()], group.time.ns});
    if (joins_passes) row.backward_ns = group.time.backward_ns;
    add_rates(group.time, row);
  }
  std::ranges::stable_sort(rows, std::greater{}, &GpuCode::gpu_ns);
  GpuCode rest;
  for (; rows.size() > most_gpu_code_rows; rows.pop_back()) {
    rest.gpu_ns += rows.back().gpu_ns;
    if (joins_passes)
      rest.backward_ns = rest.backward_ns.value_or(0) + rows.back().backward_ns.value_or(0);
  }
  if (rest.gpu_ns > 0) rows.push_back(rest);
  return rows;
}

}  // namespace gpuwhy

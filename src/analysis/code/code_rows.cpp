#include "analysis/code/code_report.hpp"
#include "analysis/code/site_labels.hpp"

namespace gpuwhy {
namespace {

/// This keeps a testlog small.
constexpr std::size_t most_gpu_code_rows = 200;

struct CodeRow {
  std::string source;
  CodeProfile::Time time;
  std::map<NameId, double> kernels;
};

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
  std::map<std::array<std::string, 3>, CodeRow> groups;
  bool joins_passes = false;
  for (const auto& [site, time] : run.gpu_code.sites) {
    const auto [place, module, operation] = labels_of(site);
    CodeRow& group =
        groups.try_emplace({place.where, module, operation}, CodeRow{place.source}).first->second;
    group.time.add(time);
    group.kernels[site.kernel] += time.ns;
    joins_passes |= time.backward_ns > 0;
  }
  std::vector<GpuCode> rows;
  for (const auto& [key, group] : groups) {
    if (!(group.time.ns > 0)) continue;
    const auto kernel =
        std::ranges::max_element(group.kernels, {}, [](auto& each) { return each.second; });
    GpuCode& row =
        rows.emplace_back(GpuCode{key[0], group.source, key[1], key[2],
                                  run.code.catalog().names[kernel->first], group.time.ns});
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

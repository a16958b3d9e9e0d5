#pragma once

#include "recording/testlog/report_keys.hpp"

// The keys of the rows of a report's tables, under the rules of report_keys.hpp.
namespace gpuwhy::testlog {

void visit_keys(Either<GpuTrace> auto& trace, auto& key) {
  key("kernel_count", trace.kernel_count);
  key("kernel_ns", trace.kernel_ns);
  key("comm_ns", trace.comm_ns);
  key("overlap_ns", trace.overlap_ns);
  key("span", trace.span);
  key("steady", trace.steady);
  key("idle", trace.idle_places);
}

void visit_keys(Either<GpuCounters> auto& counters, auto& key) {
  key("nvml_utilization", counters.nvml_utilization);
  key("power_w", counters.power_w);
  key("sm_clock_mhz", counters.sm_clock_mhz);
  key("energy_j", counters.energy_j);
  key("peak_memory_bytes", counters.peak_memory_bytes);
  key("memory_is_devices", counters.memory_is_devices);
  key("peak_allocated_bytes", counters.peak_allocated_bytes);
  key("shared", counters.shared);
  visit_keys(counters.activity, key);
}

void visit_keys(Either<GpuReport> auto& listed, auto& key) {
  key("index", listed.gpu.index);
  key("model", listed.gpu.model);
  key("uuid", listed.gpu.uuid);
  key("bus_id", listed.gpu.bus_id);
  key("memory_total_bytes", listed.gpu.memory_total_bytes);
  key("sm_count", listed.gpu.sm_count);
  key("compute_capability", listed.gpu.compute_capability);
  key("max_sm_clock_mhz", listed.gpu.max_sm_clock_mhz);
  key("rank", listed.rank);
  key("trace", listed.trace);
  visit_keys(listed.counters, key);
}

void visit_keys(Either<RankReport> auto& rank, auto& key) {
  key("rank", rank.rank);
  key("hostname", rank.hostname);
  key("gpu_index", rank.gpu_index);
  key("step_s", rank.step_s);
  key("straggler", rank.straggler);
  key("steady", rank.steady);
}

void visit_keys(Either<KernelTotal> auto& kernel, auto& key) {
  key("name", kernel.name);
  key("count", kernel.count);
  key("total_ns", kernel.total_ns);
  key("longest_ns", kernel.longest_ns);
  key("steady_count", kernel.steady_count);
  key("steady_ns", kernel.steady_ns);
  key.unless_zero("steady_gpus", kernel.steady_gpus);
  key("untraced_count", kernel.untraced_count);
  key("untraced_ns", kernel.untraced_ns);
  auto& shape = kernel.shape;
  for (const int axis : {0, 1, 2}) {
    key.unless_zero(std::string{"grid_"} + "xyz"[axis], shape.grid[axis]);
    key.unless_zero(std::string{"block_"} + "xyz"[axis], shape.block[axis]);
  }
  key.unless_zero("registers_per_thread", shape.registers_per_thread);
  key.unless_zero("shared_bytes", shape.shared_bytes);
}

void visit_keys(Either<CopyTotal> auto& copy, auto& key) {
  key("kind", copy.kind);
  key("pageable", copy.pageable);
  key("count", copy.count);
  key.unless_zero("bytes", copy.bytes);
  key("total_ns", copy.total_ns);
  key("untraced_count", copy.untraced_count);
  key("untraced_bytes", copy.untraced_bytes);
  key("untraced_ns", copy.untraced_ns);
}

void visit_keys(Either<RangeTotal> auto& range, auto& key) {
  key("name", range.name);
  key("count", range.count);
  key("total_ns", range.total_ns);
  key("gpu_ns", range.gpu_ns);
}

void visit_keys(Either<SettingUse> auto& use, auto& key) {
  key("count", use.count);
  key("cuda_error", use.error);
  key("rule", use.rule);
  key("problem", use.problem);
  visit_keys(use.place, key);
}

void visit_keys(Either<WindowUse> auto& listed, auto& key) {
  key("target", listed.target);
  key("num_bytes", listed.window.num_bytes);
  key("hit_ratio", listed.window.hit_ratio);
  key("hit_prop", listed.window.hit_prop);
  key("miss_prop", listed.window.miss_prop);
  visit_keys(listed.use, key);
}

void visit_keys(Either<SetAsideUse> auto& listed, auto& key) {
  key("requested_bytes", listed.requested_bytes);
  key("granted_bytes", listed.granted_bytes);
  visit_keys(listed.use, key);
}

void visit_keys(Either<ArrayShape> auto& array, auto& key) {
  key("format", array.format);
  key("channels", array.channels);
  key("width", array.width);
  key("height", array.height);
  key("depth", array.depth);
  key("layers", array.layers);
  key("levels", array.levels);
  key("cubemap", array.cubemap);
}

void visit_keys(Either<ViewUse> auto& listed, auto& key) {
  key("resource", listed.resource);
  if (listed.resource == ViewedResource::array) key("array", listed.array);
  key("format", listed.view.format);
  key("width", listed.view.width);
  key("height", listed.view.height);
  key("depth", listed.view.depth);
  key("first_mipmap_level", listed.view.first_mipmap_level);
  key("last_mipmap_level", listed.view.last_mipmap_level);
  key("first_layer", listed.view.first_layer);
  key("last_layer", listed.view.last_layer);
  visit_keys(listed.use, key);
}

/// Each row of these is an entry named `gpuwhy/KIND/...`.
void visit_tables(Either<Report> auto& report, const auto& table) {
  table("finding", report.findings);
  table("note", report.notes);
  if (report.steps) table("slow-step", report.steps->slowest);
  table("gpu", report.gpus);
  table("rank", report.ranks);
  table("kernel", report.kernels);
  table("copy", report.copies);
  table("range", report.ranges);
  table("l2-window", report.settings.windows);
  table("l2-set-aside", report.settings.set_asides);
  table("view", report.settings.views);
}

}  // namespace gpuwhy::testlog

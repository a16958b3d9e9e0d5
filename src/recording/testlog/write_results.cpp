#include <fmt/format.h>

#include <algorithm>

#include "recording/testlog/binary_codec.hpp"
#include "recording/testlog/extras_writer.hpp"
#include "recording/testlog/json_codec.hpp"
#include "recording/testlog/layout.hpp"
#include "recording/testlog/machine.hpp"
#include "recording/testlog/testlog.hpp"

namespace gpuwhy::testlog {
namespace {

std::vector<MetricEntry> headline_metrics(const Report& report) {
  std::vector<MetricEntry> metrics;
  const auto add = [&metrics](const char* name, std::optional<double> value) {
    if (value) metrics.push_back({name, *value});
  };
  const Headline& stats = report.stats;
  add("gpu_utilization", stats.gpu_utilization);
  add("memory_usage", stats.memory_usage);
  add("throughput", stats.throughput);
  if (report.steps) add("step_s", report.steps->mean_s);
  add("sm_active", stats.activity.sm_active);
  add("tensor_active", stats.activity.tensor_active);
  add("dram_active", stats.activity.dram_active);
  add("energy_j", stats.energy_j);
  return metrics;
}

std::vector<BenchmarkEntry> entries_of(const StoredReport& stored) {
  const Report& report = stored.report;
  std::vector<BenchmarkEntry> entries{{.name = std::string{run_entry},
                                       .iters = 1,
                                       .cpu_time = report.cpu_s.value_or(0),
                                       .wall_time = report.wall_s.value_or(0),
                                       .metrics = headline_metrics(report)}};
  std::vector<BenchmarkEntry> rows;
  ExtrasWriter run_keys{entries.front().extras, &rows};
  run_keys(version_key, layout_version);
  StoredReport::fields(stored, run_keys);
  std::move(rows.begin(), rows.end(), std::back_inserter(entries));
  return entries;
}

/// From the recording, never from the machine that makes the report.
MachineConfiguration machine_of(const StoredReport& stored) {
  MachineConfiguration machine{.hostname = stored.hostname};
  for (const GpuReport& listed : stored.report.gpus) {
    // Ranks that share a GPU each list it.
    const auto is_same = [&](const PackedGpuInfo& other) { return other.uuid == listed.gpu.uuid; };
    const std::vector<PackedGpuInfo>& known = machine.device_info;
    if (listed.gpu.uuid.empty() || std::none_of(known.begin(), known.end(), is_same)) {
      add_gpu(machine, listed.gpu);
    }
  }
  return machine;
}

}  // namespace

std::string write_results(const StoredReport& stored, Encoding encoding) {
  TestResults results{.target = std::string{own_target},
                      .entries = {entries_of(stored)},
                      .start_time = stored.started_unix_s.value_or(0),
                      .run_time = stored.report.wall_s.value_or(0),
                      .machine_configuration = machine_of(stored)};
  std::vector<std::string>& arguments = results.run_configuration.argument;
  for (const std::string& word : stored.report.command) arguments.push_back(valid_utf8(word));
  results.name = arguments.empty() ? results.target : fmt::to_string(fmt::join(arguments, " "));
  const std::string checksum = checksum_of(results);
  results.entries.entry.front().extras[checksum_key].string_value = checksum;
  return encoding == Encoding::json ? to_json(results) : to_binary(results);
}

}  // namespace gpuwhy::testlog

#include "analysis/headline.hpp"

#include <fmt/format.h>

#include <set>

#include "analysis/efficiency/distance.hpp"
#include "analysis/means.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

void add_throughput(const Summary& run, Headline& headline) {
  const StepOptions& options = run.run.steps;
  if (const Steps* steps = run.steps()) {
    const bool by_marks =
        !options.items_per_step && run.marked_items_per_s > 0 && !run.marks_fall_short;
    headline.throughput =
        by_marks ? run.marked_items_per_s : options.items_per_step.value_or(1) / steps->mean_s;
    const std::string item = options.item_name.empty() ? "items" : options.item_name;
    const char* step = steps->kind == "micro-batch" ? "micro-batches" : "steps";
    headline.throughput_unit = (options.items_per_step || by_marks ? item : step) + "/s";
    return;
  }
  headline.throughput_unit = "kernels/s";
  for (const GpuSummary& gpu : run.gpus) {
    if (gpu.kernels_per_s)
      headline.throughput =
          headline.throughput.value_or(0) + double(gpu.weight) * *gpu.kernels_per_s;
  }
}

std::optional<double> memory_share(const GpuReport& gpu) {
  if (!gpu.counters.peak_memory_bytes || gpu.gpu.memory_total_bytes.value_or(0) == 0) {
    return std::nullopt;
  }
  return static_cast<double>(*gpu.counters.peak_memory_bytes) /
         static_cast<double>(*gpu.gpu.memory_total_bytes);
}

std::string load_of(const Serving& serving) {
  return fmt::format(
      "The job waits for requests or for its user, and has work {} of the time. Of that, the GPU "
      "is busy {}.",
      format_percent(serving.load), format_percent(serving.gpu_utilization));
}

std::string pauses_of(const UntracedJob& job) {
  // As in the loss that is worth a finding.
  if (job.pause_share < 0.05 || job.pause_place.where.empty()) return {};
  return fmt::format("The job made no CUDA call for {} of its steps' time, most of all at {}.",
                     format_percent(job.pause_share), job.pause_place.where);
}

}  // namespace

Headline headline_of(const Summary& run) {
  Headline headline;
  Mean traced;
  Mean nvml;
  ActivityMean activity;
  // Ranks that share a GPU each record its energy.
  std::set<std::string> metered;
  for (std::size_t i = 0; i < run.gpus.size(); ++i) {
    const GpuReport& gpu = run.gpus[i].report;
    const Profile& profile = run.gpus[i].profile;
    traced.add(std::min(1.0, profile.share(profile.busy_ns())),
               double(run.gpus[i].weight) * profile.ns);
    nvml.add(gpu.counters.nvml_utilization);
    activity.add(gpu.counters.activity);
    if (memory_share(gpu) > headline.memory_usage) {
      headline.memory_usage = memory_share(gpu);
      headline.fullest_gpu = i;
    }
    if (gpu.counters.energy_j && metered.insert(gpu.gpu.uuid).second) {
      headline.energy_j = headline.energy_j.value_or(0) + *gpu.counters.energy_j;
    }
  }
  headline.nvml_utilization = nvml.value();
  const bool prefers_nvml = run.extrapolation && run.extrapolation->windows_differ && nvml.value();
  headline.utilization_is_traced = traced.value() && !prefers_nvml;
  headline.gpu_utilization = headline.utilization_is_traced ? traced.value() : nvml.value();
  headline.activity = activity.value();
  add_throughput(run, headline);
  add_mfu(run, headline);
  return headline;
}

std::string bound_of(const Summary& run, const Headline& headline) {
  const GpuActivity& activity = headline.activity;
  const TimeSplit& time = run.split;
  if (time.traced() <= 0) return run.untraced ? pauses_of(*run.untraced) : "";
  if (run.serving) return load_of(*run.serving);
  if (!is_well_traced(run)) return "Too little of the run was traced to say what bounds it.";
  if (const Nanos stopped = time.idle[IdleCause::suspended]; time.share(stopped) >= 0.2) {
    return fmt::format("The job was suspended for {} of the time.",
                       format_percent(time.share(stopped)));
  }
  const auto percent = [&](Nanos part) { return format_percent(time.share(part)); };
  const IdleCauseName& worst = *std::max_element(
      idle_causes.begin(), idle_causes.end(),
      [&](const auto& a, const auto& b) { return time.idle[a.cause] < time.idle[b.cause]; });
  const Nanos most =
      std::max({time.compute, time.copy, time.communication, time.idle[worst.cause]});
  if (most == time.compute) {
    if (run.extrapolation && run.extrapolation->windows_differ)
      return "Kernels fill the trace windows, but the rest of the run is not like those.";
    const std::pair<std::optional<double>, std::string_view> units[] = {
        {activity.tensor_active, "the tensor cores"},
        {activity.dram_active, "memory bandwidth"},
        {activity.fp32_active, "32-bit arithmetic"},
        {activity.fp64_active, "64-bit arithmetic"}};
    const auto& [use, unit] = *std::max_element(std::begin(units), std::end(units));
    const std::string kernels = fmt::format("kernels run {} of the time.{}", percent(time.compute),
                                            distance_from_peak(run, headline));
    if (use < 0.4) return fmt::format("Bound by its own GPU work: {}", kernels);
    return fmt::format("Bound by {} ({} active): {}", unit, format_percent(use), kernels);
  }
  if (most == time.copy) return fmt::format("Bound by copies: {} of the time.", percent(most));
  if (most == time.communication) {
    return fmt::format("Bound by communication: {} of the time.", percent(most));
  }
  if (worst.cause != IdleCause::unknown)
    return fmt::format("The largest part of the GPU's time is idle ({}): {}.", worst.label,
                       percent(most));
  const bool is_shared = run.lead() != nullptr && run.lead()->report.counters.shared == true;
  return fmt::format(
      "The job leaves the GPU idle {} of the time, for a cause that the trace does not show.{}",
      percent(most),
      is_shared ? " Its work may wait for the other process there, so run it on a GPU of its own."
                : "");
}

}  // namespace gpuwhy

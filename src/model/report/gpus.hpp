#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/catalog.hpp"
#include "model/idle_cause.hpp"
#include "model/place.hpp"
#include "model/readings.hpp"

// What a report says of each GPU and rank.
namespace gpuwhy {

/// A stretch of one GPU's time, in parts that add up to `total`.
struct TimeSplit {
  Nanos total = 0;
  Nanos compute = 0;        ///< A kernel other than NCCL's ran.
  Nanos communication = 0;  ///< Of kernels, only NCCL's ran.
  Nanos copy = 0;           ///< Only copies and memsets ran.
  Nanos untraced = 0;
  ByCause<Nanos> idle;

  Nanos busy() const { return compute + communication + copy; }
  Nanos traced() const { return total - untraced; }

  /// `part` as a share of the traced time.
  double share(Nanos part) const {
    return traced() > 0 ? static_cast<double>(part) / static_cast<double>(traced()) : 0;
  }

  TimeSplit& operator+=(const TimeSplit& other) {
    total += other.total;
    compute += other.compute;
    communication += other.communication;
    copy += other.copy;
    untraced += other.untraced;
    for (const IdleCauseName& name : idle_causes) idle[name.cause] += other.idle[name.cause];
    return *this;
  }

  static constexpr std::string_view class_name = "SteadyState";
  static void fields(auto& self, auto& field) {
    field("total_ns", self.total);
    field("compute_ns", self.compute);
    field("communication_ns", self.communication);
    field("copy_ns", self.copy);
    field("untraced_ns", self.untraced);
    field("idle_ns", self.idle);
  }
};

/// A GPU's idle time with one cause.
struct IdleTotal {
  IdleCause cause = IdleCause::unknown;
  Nanos time = 0;
  Place place;

  static constexpr std::string_view class_name = "Idle";
  static void fields(auto& self, auto& field) {
    field("cause", self.cause);
    field("ns", self.time);
    Place::fields(self.place, field);
  }
};

/// What the trace shows of one GPU.
struct GpuTrace {
  std::uint64_t kernel_count = 0;
  Nanos kernel_ns = 0;
  Nanos comm_ns = 0;
  Nanos overlap_ns = 0;
  TimeSplit span;
  TimeSplit steady;
  ByCause<Place> idle_places;

  /// Of the span, largest first.
  std::vector<IdleTotal> idle_totals() const;

  static void fields(auto& self, auto& field) {
    field("kernel_count", self.kernel_count);
    field("kernel_ns", self.kernel_ns);
    field.stored("span", self.span);
    field.shown("span_ns", self.span.total);
    field.shown("busy_ns", self.span.busy());
    field.shown("untraced_ns", self.span.untraced);
    field.shown("compute_ns", self.span.compute);
    field.shown("copy_ns", self.span.copy);
    field("comm_ns", self.comm_ns);
    field("overlap_ns", self.overlap_ns);
    field.stored("idle", self.idle_places);
    field.shown("idle", self.idle_totals(), {"With busy_ns and untraced_ns, adds up to span_ns"});
    field("steady", self.steady, {"The run after start-up, in parts that add up to total_ns"});
  }
};

/// What the driver's counters show of one GPU. Means cover the run after start-up.
struct GpuCounters {
  std::optional<double> nvml_utilization;
  GpuActivity activity;
  std::optional<double> power_w;
  std::optional<double> sm_clock_mhz;
  std::optional<double> energy_j;
  std::optional<std::uint64_t> peak_memory_bytes;
  bool memory_is_devices = false;  ///< The job's memory could not be told from other processes'.
  std::optional<std::uint64_t> peak_allocated_bytes;
  std::optional<bool> shared;

  static void fields(auto& self, auto& field) {
    field("nvml_utilization", self.nvml_utilization, {.most = 1});
    GpuActivity::fields(self.activity, field);
    field("power_w", self.power_w);
    field("sm_clock_mhz", self.sm_clock_mhz);
    field("energy_j", self.energy_j);
    field("peak_memory_bytes", self.peak_memory_bytes);
    field.stored("memory_is_devices", self.memory_is_devices);
    const std::string scope = self.memory_is_devices ? "device" : "job";
    field.shown("memory_scope", self.peak_memory_bytes ? scope : "",
                {.choices = {"job", "device"}, .or_null = true});
    field("peak_allocated_bytes", self.peak_allocated_bytes,
          {"By traced allocation calls, without contexts"});
    field("shared", self.shared);
  }
};

struct GpuReport {
  GpuDescription gpu;
  std::optional<int> rank;
  std::optional<GpuTrace> trace;
  GpuCounters counters;

  static constexpr std::string_view class_name = "Gpu";
  static void fields(auto& self, auto& field) {
    field("index", self.gpu.index);
    field("model", self.gpu.model, {.or_null = true});
    field("uuid", self.gpu.uuid, {.or_null = true});
    field("bus_id", self.gpu.bus_id, {.or_null = true});
    field("rank", self.rank);
    field("memory_total_bytes", self.gpu.memory_total_bytes);
    field.stored("sm_count", self.gpu.sm_count);
    field.stored("compute_capability", self.gpu.compute_capability);
    field.stored("max_sm_clock_mhz", self.gpu.max_sm_clock_mhz);
    GpuCounters::fields(self.counters, field);
    field.inlined("trace", self.trace);
  }
};

/// One process's work on one GPU, in a job that has several.
struct RankReport {
  int rank = 0;
  std::string hostname;
  std::optional<int> gpu_index;
  std::optional<double> step_s;
  TimeSplit steady;
  bool straggler = false;

  static constexpr std::string_view class_name = "Rank";
  static void fields(auto& self, auto& field) {
    field("rank", self.rank);
    field("hostname", self.hostname, {.or_null = true});
    field("gpu_index", self.gpu_index);
    field("step_s", self.step_s);
    field("straggler", self.straggler);
    field("steady", self.steady, {"The run after start-up, in parts that add up to total_ns"});
  }
};

}  // namespace gpuwhy

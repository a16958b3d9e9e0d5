#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/catalog.hpp"
#include "model/idle_cause.hpp"
#include "model/place.hpp"
#include "model/readings.hpp"
#include "model/setting_uses.hpp"

namespace gpuwhy {

namespace timeline {
struct Run;
}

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
};

/// What the driver's counters show of one GPU. Means cover the steady state.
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
};

struct GpuReport {
  GpuDescription gpu;
  std::optional<int> rank;
  std::optional<GpuTrace> trace;
  GpuCounters counters;
};

struct SlowStep {
  std::uint64_t number = 0;  ///< From 1.
  double duration_s = 0;
  std::optional<IdleCause> cause;  ///< Absent where the GPU had more work than usual.
  Place place;
};

struct Steps {
  std::uint64_t count = 0;
  std::uint64_t timed_count = 0;  ///< Without warm-up, untraced steps, and the last.
  double mean_s = 0;
  double median_s = 0;
  double p95_s = 0;
  /// Half the width of the mean's 95% interval. Absent for a single step.
  std::optional<double> margin_s;
  std::string source;  ///< "kernel-sequence", "profiler-step", "mark" or "range".
  std::vector<SlowStep> slowest;
};

struct KernelTotal {
  std::string name;
  std::uint64_t count = 0;
  Nanos total_ns = 0;
  LaunchShape shape;  ///< Of its longest launch.
  Nanos longest_ns = 0;
  std::uint64_t steady_count = 0;
  Nanos steady_ns = 0;
  std::uint32_t steady_gpus = 0;  ///< That ran it in the steady state.
  /// Estimated for the time between windows of tracing.
  double untraced_count = 0;
  double untraced_ns = 0;

  double estimated_count() const { return static_cast<double>(count) + untraced_count; }
  double estimated_ns() const { return static_cast<double>(total_ns) + untraced_ns; }
};

struct CopyTotal {
  std::string kind;  ///< "host-to-device", "memset"...
  bool pageable = false;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  Nanos total_ns = 0;
  /// Estimated for the time between windows of tracing.
  double untraced_count = 0;
  double untraced_bytes = 0;
  double untraced_ns = 0;

  std::optional<double> bytes_per_s() const {
    if (total_ns <= 0 || bytes == 0) return std::nullopt;
    return static_cast<double>(bytes) / to_seconds(total_ns);
  }
};

struct RangeTotal {
  std::string name;
  std::uint64_t count = 0;
  Nanos total_ns = 0;  ///< On the host.
  Nanos gpu_ns = 0;    ///< Of operations launched while it was the innermost range.
};

/// One process's work on one GPU, in a job that has several.
struct RankReport {
  int rank = 0;
  std::string hostname;
  std::optional<int> gpu_index;
  std::optional<double> step_s;
  TimeSplit steady;
  bool straggler = false;
};

struct Speedup {
  double low = 1;
  double high = 1;
};

struct Finding {
  std::string id;
  std::string title;
  Place place;
  std::string evidence;
  std::string fix;
  std::optional<Speedup> speedup;
};

struct Headline {
  std::optional<double> gpu_utilization;
  bool utilization_is_traced = false;
  std::optional<double> nvml_utilization;
  std::optional<double> memory_usage;
  std::optional<std::size_t> fullest_gpu;  ///< A position in Report::gpus.
  std::optional<double> throughput;
  std::string throughput_unit;
  GpuActivity activity;  ///< The mean over GPUs.
  std::optional<double> energy_j;
};

/// What is inferred for a job that was traced in windows.
struct Extrapolation {
  std::uint64_t windows = 0;
  std::optional<double> steps;  ///< In the whole run.
  /// Half the width of the 95% interval of the estimated GPU time, as a share of it.
  std::optional<double> margin;
  /// Of a step in a window, against one outside. The report is corrected for it.
  std::optional<double> slowdown;
  /// The job launched at another rate outside the windows than tracing can explain, or did other
  /// work beside its steps.
  bool windows_differ = false;
};

struct TraceQuality {
  std::optional<double> coverage;
  bool estimated = false;
  std::uint64_t lost_records = 0;
  Nanos untraced_tail = 0;  ///< Between the last whole record and the end of the job.
  std::optional<Extrapolation> extrapolation;
};

struct Report {
  bool complete = true;
  std::vector<std::string> command;
  std::optional<int> exit_code;
  std::optional<int> signal;
  std::optional<double> wall_s;
  std::optional<double> startup_s;
  std::optional<double> cpu_s;
  std::optional<std::uint64_t> peak_rss_bytes;
  Headline stats;
  std::optional<Steps> steps;
  TraceQuality trace;
  TimeSplit steady;  ///< Summed over GPUs.
  std::vector<GpuReport> gpus;
  std::vector<RankReport> ranks;
  std::vector<KernelTotal> kernels;  ///< These three: largest total first.
  std::vector<CopyTotal> copies;
  std::vector<RangeTotal> ranges;
  SettingUses settings;
  std::vector<Finding> findings;
  std::string bound;  ///< What limits a job without findings.
  std::vector<Note> notes;
  std::shared_ptr<const timeline::Run> timeline;  ///< Only where it was asked for.
};

}  // namespace gpuwhy

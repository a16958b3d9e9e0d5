#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/interval.hpp"

namespace gpuwhy {

/// How the user wants steps found and counted.
struct StepOptions {
  std::string range_name;  ///< Empty: marks, ProfilerStep ranges, or else the kernel sequence.
  std::optional<double> items_per_step;
  std::string item_name;

  bool operator==(const StepOptions&) const = default;
};

enum class Origin : std::uint8_t { recording, pytorch_trace, nsight_export };

/// What is known when a run starts. Empty text is unknown.
struct RunInfo {
  Origin origin = Origin::recording;
  std::vector<std::string> command;
  std::string hostname;
  std::string gpuwhy_version;
  std::optional<std::int64_t> started_unix_ns;
  std::optional<double> cpu_cores;  ///< That the job may use, after affinity and cgroup limits.
  std::optional<int> rank;
  std::string job_id;
  std::string visible_devices;
  StepOptions steps;
  std::optional<int> world_size;  ///< How many `rank` counts.

  bool operator==(const RunInfo&) const = default;
};

struct RunEnd {
  Nanos wall = 0;
  int exit_code = 0;  ///< 128 + `signal` for a job that a signal ended.
  std::optional<int> signal;
  std::optional<double> cpu_s;
  std::optional<std::uint64_t> peak_rss_bytes;

  bool operator==(const RunEnd&) const = default;
};

struct GpuDescription {
  std::optional<int> index;  ///< NVML's, or the device number in an imported trace.
  std::string model;
  std::string uuid;
  std::string bus_id;
  std::optional<std::uint64_t> memory_total_bytes;
  std::optional<int> sm_count;
  std::optional<int> compute_capability;  ///< 90 for 9.0.
  std::optional<double> max_sm_clock_mhz;
  std::optional<bool> visible_to_job;
  std::optional<std::uint64_t> max_window_bytes;
  std::optional<std::uint64_t> max_set_aside_bytes;
  std::optional<bool> under_mps;

  bool operator==(const GpuDescription&) const = default;
};

/// A process that was traced.
struct ProcessInfo {
  std::int64_t pid = 0;
  std::string name;
  std::optional<int> rank;
  std::string cupti;  ///< The version and path of the library that traced it.
  /// Set until the process's last records have arrived: the trace is whole only up to this time.
  std::optional<Nanos> whole_until;
  std::optional<Nanos> ended;

  bool operator==(const ProcessInfo&) const = default;
};

/// The innermost frame of a stack. Its caller always has a lower id; 0 is the empty stack.
struct StackFrame {
  StackId caller = 0;
  NameId file = 0;  ///< The source file or, without a line, the binary.
  NameId function = 0;
  NameId source = 0;       ///< The line's text, for the user's own code.
  std::uint32_t line = 0;  ///< 0 for a native function. Its lines are frames inside it.
  bool users_own = false;  ///< Outside installed packages, the standard library and CUDA.
  bool generator = false;
  NameId scope = 0;  ///< The class or function in which a Python function is defined.

  bool operator==(const StackFrame&) const = default;
};

/// The file of the frame that tops a Python stack while the garbage collector runs.
constexpr std::string_view collector_file = "<garbage collection>";

/// The file of a frame that stands for a call of a PyTorch module. Its function is the module.
constexpr std::string_view module_frame_file = "nn.Module";

/// The part of a run that a source is narrowed to.
struct TimeRange {
  Interval time{-max_time, max_time};
  bool follows_work = false;  ///< These two: the GPUs worked before it, and after it.
  bool precedes_work = false;
  std::vector<bool> was_at_work{};  ///< By process. Empty for a whole run.

  /// Whether the process's start-up lies before the range.
  bool continues(ProcessId process) const {
    return process < was_at_work.size() && was_at_work[process];
  }
  bool operator==(const TimeRange&) const = default;
};

/// Something that limits what a report can say, with its remedy.
struct Note {
  std::string id;  ///< For users' scripts. Nothing in gpuwhy depends on it.
  std::string text;
  /// The report is not of the steps or the work that a reader expects, so `diff` repeats the note.
  bool limits_comparison = false;

  bool operator==(const Note&) const = default;

  static constexpr std::string_view class_name = "Note";
  static void fields(auto& self, auto& field) {
    field("id", self.id);
    field("text", self.text);
    field.stored("limits_comparison", self.limits_comparison, {.is_added = true});
  }
};

/// Everything about a run that is not a row in time. Every id in a row is valid in these lists.
struct Catalog {
  RunInfo run;
  std::optional<RunEnd> end;
  bool complete = true;           ///< False for a file that is cut or damaged.
  bool is_being_written = false;  ///< Then it is not complete yet. Never stored.
  std::vector<GpuDescription> gpus;
  std::vector<ProcessInfo> processes;
  std::vector<std::string> names{""};
  std::vector<StackFrame> stacks{StackFrame{}};
  std::vector<Note> notes;
  bool lost_settings = false;  ///< Some calls that set an L2 policy or make a view are missing.
  /// Set only for a whole imported trace without GPU work: says so, and what to do. Never stored.
  std::string why_no_gpu_work;
  TimeRange range;  ///< Never stored.

  bool operator==(const Catalog&) const = default;
};

}  // namespace gpuwhy

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/catalog.hpp"
#include "model/place.hpp"
#include "model/readings.hpp"
#include "model/report/collectives.hpp"
#include "model/report/failure.hpp"
#include "model/report/gpus.hpp"
#include "model/report/memory.hpp"
#include "model/report/serving.hpp"
#include "model/report/slowdown.hpp"
#include "model/report/steps.hpp"
#include "model/report/totals.hpp"
#include "model/setting_uses.hpp"

// The result of an analysis. model/fields.hpp says how to add a field.
namespace gpuwhy {

namespace timeline {
struct Run;
}

struct Speedup {
  double low = 1;
  double high = 1;

  static constexpr std::string_view class_name = "Speedup";
  static void fields(auto& self, auto& field) {
    field("low", self.low, {.least = 1});
    field("high", self.high, {.least = 1});
  }
};

/// An option of the job.
struct Setting {
  std::string name;
  std::string value;
  std::string where;

  static constexpr std::string_view class_name = "Setting";
  static void fields(auto& self, auto& field) {
    field("name", self.name);
    field("value", self.value, {"The one in force, as Python prints it"});
    field("where", self.where, {.description = "The file:line that sets it", .or_null = true});
  }
};

struct Finding {
  std::string id;
  std::string title;
  Place place;
  std::string evidence;
  std::string fix;
  std::optional<Speedup> speedup;
  std::optional<Setting> setting;

  static constexpr std::string_view class_name = "Finding";
  static void fields(auto& self, auto& field) {
    field("id", self.id, {"One of those in findings.md"});
    field("title", self.title);
    Place::fields(self.place, field);
    field("inside", self.place.inside,
          {.description = "The function within installed code that matters",
           .or_null = true,
           .is_added = true});
    field("evidence", self.evidence);
    field("fix", self.fix);
    field("speedup", self.speedup);
    field("setting", self.setting, {.description = "The option to change", .is_added = true});
  }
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
  std::optional<double> mfu;
  bool mfu_is_estimated = false;
  std::optional<double> mfu_without_masked;

  static constexpr std::string_view class_name = "Stats";
  static void fields(auto& self, auto& field) {
    field("gpu_utilization", self.gpu_utilization, {.most = 1});
    field.stored("utilization_is_traced", self.utilization_is_traced);
    const std::string source = self.utilization_is_traced ? "trace" : "nvml";
    field.shown("gpu_utilization_source", self.gpu_utilization ? source : "",
                {.choices = {"trace", "nvml"}, .or_null = true});
    field("nvml_utilization", self.nvml_utilization, {.most = 1});
    field("memory_usage", self.memory_usage, {.most = 1});
    field.stored("fullest_gpu", self.fullest_gpu);
    field("throughput", self.throughput);
    field("throughput_unit", self.throughput_unit);
    field.stored_inline(self.activity);
    field("energy_j", self.energy_j);
    field("mfu", self.mfu,
          {.description = "Matrix FLOPs a second, over the GPU's dense peak for their types",
           .is_added = true});
    field("mfu_estimated", self.mfu_is_estimated,
          {.description = "From tensor activity and clocks, not from shapes", .is_added = true});
    field("mfu_without_masked", self.mfu_without_masked,
          {.description = "Less the FLOPs that causal masks spare. Null without those",
           .is_added = true});
  }
};

/// What is inferred for a job that was traced in windows.
struct Extrapolation {
  std::uint64_t windows = 0;
  std::optional<double> steps;
  std::optional<double> margin;
  std::optional<double> slowdown;
  /// The job launched at another rate outside the windows than tracing can explain, or did other
  /// work beside its steps.
  bool windows_differ = false;

  static constexpr std::string_view class_name = "Windows";
  static void fields(auto& self, auto& field) {
    field("count", self.windows);
    field("estimated_steps", self.steps, {"In the whole run"});
    field("margin", self.margin,
          {"Half the 95% interval of the estimated GPU time, as a share of it"});
    field("slowdown", self.slowdown,
          {.description = "Of a step in a window, which the report is corrected for", .least = -1});
    field.stored("differ", self.windows_differ);
  }
};

struct TraceQuality {
  std::optional<double> coverage;
  bool estimated = false;
  std::uint64_t lost_records = 0;
  Nanos untraced_tail = 0;  ///< Between the last whole record and the end of the job.
  std::optional<Extrapolation> extrapolation;
  std::uint64_t skimmed_ranks = 0;

  static constexpr std::string_view class_name = "Trace";
  static void fields(auto& self, auto& field) {
    field("coverage", self.coverage, {.most = 1});
    field("estimated", self.estimated, {"Part of the run after start-up is untraced"});
    field("lost_records", self.lost_records);
    field.stored("untraced_tail_ns", self.untraced_tail);
    field.shown("untraced_tail_s", to_seconds(self.untraced_tail));
    field("windows", self.extrapolation, {"Null unless the job was traced in windows"});
    field("skimmed_ranks", self.skimmed_ranks,
          {.description = "Not in `ranks`: like ones stand for them", .is_added = true});
  }
};

struct ReportedRange {
  double from_s = 0;
  double to_s = 0;

  static constexpr std::string_view class_name = "TimeRange";
  static void fields(auto& self, auto& field) {
    field("from_s", self.from_s);
    field("to_s", self.to_s, {"No later than the end of the run"});
  }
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
  std::vector<StepKind> step_kinds;
  std::vector<Phase> phases;
  std::optional<ReplayQuality> replay;
  TraceQuality trace;
  TimeSplit steady;  ///< Summed over GPUs.
  std::vector<GpuReport> gpus;
  std::vector<RankReport> ranks;
  std::vector<KernelTotal> kernels;  ///< These three: largest total first.
  std::vector<CopyTotal> copies;
  std::vector<RangeTotal> ranges;
  SettingUses settings;
  std::vector<Finding> findings;
  std::string bound;
  std::vector<Note> notes;
  std::optional<ReportedRange> time_range;
  std::optional<Slowdown> slowdown;
  std::vector<CodeTime> lines;
  std::vector<CodeTime> modules;
  std::optional<Failure> failure;
  std::vector<GpuCode> code;
  std::vector<StackTime> stack_times;  ///< Only for the HTML page.
  std::vector<CollectiveTotal> collectives;
  std::vector<MemoryPart> memory;
  std::optional<Serving> serving;
  std::shared_ptr<const timeline::Run> timeline;  ///< Only where it was asked for.

  static constexpr std::string_view class_name = "ReportData";
  static void fields(auto& self, auto& field) {
    field.shown("schema", 1, {.least = 1, .most = 1});
    field("complete", self.complete, {"False for a cut or damaged file"});
    field.shown("command", self.command);  // A testlog has a field of its own for it.
    field("exit_code", self.exit_code, {.least = std::nullopt});
    field("signal", self.signal);
    field("wall_s", self.wall_s);
    field("startup_s", self.startup_s, {"From the job's start to the end of its start-up"});
    field("failure", self.failure,
          {.description = "Null unless the job ran out of memory, hung or crashed",
           .is_added = true});
    field("stats", self.stats);
    field("steps", self.steps);
    field.table(
        "step_kinds", "step-kind", self.step_kinds,
        {.description = "Largest share first. Empty where there is only one", .is_added = true});
    field.table("phases", "phase", self.phases,
                {.description = "Each begins where the one before it ends", .is_added = true});
    field("replay", self.replay,
          {.description = "Null where no steps were replayed", .is_added = true});
    field.group("host", "Host", [&self](auto& host) {
      host("cpu_s", self.cpu_s);
      host("peak_rss_bytes", self.peak_rss_bytes);
    });
    field("trace", self.trace);
    field.stored("steady", self.steady);
    field.table("findings", "finding", self.findings, {"Largest gain first"});
    field("bound", self.bound,
          {.description = "What limits a job without findings", .or_null = true});
    field.table("notes", "note", self.notes, {"What limits the figures"});
    field.table("gpus", "gpu", self.gpus);
    field.table("ranks", "rank", self.ranks, {"Empty for one process on one GPU"});
    field.table("kernels", "kernel", self.kernels, {"Largest total first"});
    field.table("copies", "copy", self.copies);
    field.table("ranges", "range", self.ranges);
    SettingUses::fields(self.settings, field);
    field("time_range", self.time_range,
          {.description = "Null for the whole run. Else wall_s is its length", .is_added = true});
    field("slowdown", self.slowdown,
          {.description = "Null unless the steps became slower and stayed so", .is_added = true});
    field.table(
        "lines", "line", self.lines,
        {.description = "The time by line, or else by range or function", .is_added = true});
    field.table(
        "modules", "module", self.modules,
        {.description = "The same by PyTorch module, where the file has them", .is_added = true});
    field.table(
        "code", "code", self.code,
        {.description = "GPU time by line, module and operator, largest first", .is_added = true});
    field.table("collectives", "collective", self.collectives,
                {.description = "Largest total first", .is_added = true});
    field.table("memory", "memory", self.memory,
                {.description = "What filled the GPU that ran out, or else the fullest at its peak",
                 .is_added = true});
    field("serving", self.serving,
          {.description = "Null unless the job waits for requests", .is_added = true});
  }
};

}  // namespace gpuwhy

#include "analysis/summarise.hpp"

#include <fmt/format.h>

#include <functional>

#include "analysis/steps/marked_pace.hpp"
#include "analysis/steps/without_marks.hpp"
#include "analysis/sweep/sweep.hpp"
#include "analysis/timeline/collector.hpp"
#include "analysis/windows/extrapolation.hpp"

namespace gpuwhy {
namespace {

void add_note(Summary& summary, const Note& note) {
  if (std::find(summary.notes.begin(), summary.notes.end(), note) == summary.notes.end()) {
    summary.notes.push_back(note);
  }
}

template <class Value>
void add_known(std::optional<Value>& sum, std::optional<Value> part) {
  sum = sum && part ? std::optional{*sum + *part} : std::nullopt;
}

/// The job ends as its last rank does, and fails if any does.
void add_end(std::optional<RunEnd>& job, const std::optional<RunEnd>& rank) {
  if (!job || !rank) return job.reset();
  job->wall = std::max(job->wall, rank->wall);
  if (job->exit_code == 0) {
    job->exit_code = rank->exit_code;
    job->signal = rank->signal;
  }
  add_known(job->cpu_s, rank->cpu_s);
  add_known(job->peak_rss_bytes, rank->peak_rss_bytes);
}

FileSummary identity_of(const Catalog& catalog) {
  FileSummary file{catalog.run.rank, catalog.run.world_size, catalog.run.hostname};
  if (!catalog.processes.empty()) file.pid = catalog.processes.front().pid;
  file.lacks_gpu_work = std::any_of(catalog.notes.begin(), catalog.notes.end(),
                                    [](const Note& note) { return note.id == "no-gpu-events"; });
  return file;
}

GpuSummary traced_gpu(const TimelineResult& timeline, const std::vector<Interval>& holes,
                      Nanos paused_until, const Catalog& catalog) {
  GpuSummary gpu{.report = {.trace = timeline.trace},
                 .steady = timeline.steady,
                 .steps = timeline.steps,
                 .kernels_per_s = timeline.kernels_per_s};
  // An imported trace starts when its profiler did, not when its job did.
  if (catalog.run.origin == Origin::recording) {
    gpu.startup = std::max<Nanos>(0, timeline.steady_time.start);
  }
  Interval observed = timeline.span;
  for (const Interval hole : holes) observed.end = std::max(observed.end, hole.end);
  const IntervalSet untraced{holes};
  const auto traced_in = [&](Interval time) { return time.length() - untraced.overlap(time); };
  gpu.before_steady = traced_in({timeline.span.start, timeline.steady_time.start});
  gpu.after_steady = traced_in({timeline.steady_time.end, timeline.span.end});
  gpu.observed = observed.length();
  gpu.unobserved = untraced.overlap(observed);
  gpu.untraced_tail = untraced.overlap({std::max(timeline.span.end, paused_until), observed.end});
  return gpu;
}

void add_gpus(const EventSource& source, const Survey& survey, const TraceHoles& holes,
              const Sweep& sweep, Summary& summary) {
  const Catalog& catalog = source.catalog();
  std::vector<std::optional<Interval>> steady(catalog.gpus.size());
  for (const auto& [gpu, timeline] : sweep.gpus) steady[gpu] = timeline.steady_time;
  const std::vector<CounterSummary> counters = summarise_counters(source, steady);
  const bool trace_is_whole = !sweep.gpus.empty() && holes.windows.empty() &&
                              std::all_of(holes.by_process.begin(), holes.by_process.end(),
                                          [](const auto& list) { return list.empty(); });
  Nanos paused_until = -EventSource::max_time;
  for (const std::vector<Pause>& pauses : holes.pauses) {
    if (!pauses.empty()) paused_until = std::max(paused_until, pauses.back().time.end);
  }
  // A GPU that is merely in the machine is not the job's to use.
  const bool gpus_were_assigned =
      !catalog.run.visible_devices.empty() || !catalog.run.job_id.empty();

  for (std::size_t id = 0; id < catalog.gpus.size(); ++id) {
    const GpuDescription& description = catalog.gpus[id];
    const CounterSummary& read = counters[id];
    const auto timeline = sweep.gpus.find(static_cast<GpuId>(id));
    const bool seems_held =
        read.held_by_job.value_or(description.visible_to_job != false && read.memory_grew);
    GpuSummary gpu;
    if (timeline != sweep.gpus.end()) {
      gpu = traced_gpu(timeline->second, holes_of(timeline->first, survey, holes), paused_until,
                       catalog);
    } else if (!seems_held || (!sweep.gpus.empty() && (trace_is_whole || !read.ever_busy))) {
      const bool was_assigned = gpus_were_assigned && description.visible_to_job == true &&
                                !read.ever_busy && read.counters.shared == false;
      if (read.held_by_job == true) {
        summary.unused_gpus.push_back({description, read.counters.peak_memory_bytes});
      } else if (was_assigned) {
        summary.unused_gpus.push_back({description});
      }
      continue;
    }
    gpu.id = static_cast<GpuId>(id);
    gpu.report.gpu = description;
    gpu.report.rank = catalog.run.rank;
    gpu.report.counters = read.counters;
    gpu.throttling = read.throttling;
    summary.steady.merge(gpu.steady);
    summary.gpus.push_back(std::move(gpu));
  }
}

void add_ranks(const Catalog& catalog, const Sweep& sweep, Summary& summary) {
  // A rank often touches other GPUs than its own, briefly.
  std::map<ProcessId, Nanos> most_busy;
  for (const auto& [lane, timeline] : sweep.lanes) {
    most_busy[lane.first] = std::max(most_busy[lane.first], timeline.trace.span.busy());
  }
  for (const auto& [lane, timeline] : sweep.lanes) {
    if (timeline.trace.span.busy() * 10 < most_busy[lane.first]) continue;
    std::optional<int> rank = catalog.processes[lane.first].rank;
    if (!rank) rank = catalog.run.rank;
    RankReport report{.rank = rank.value_or(static_cast<int>(summary.ranks.size())),
                      .hostname = catalog.run.hostname,
                      .gpu_index = catalog.gpus[lane.second].index,
                      .steady = timeline.steady.time};
    if (timeline.steps) report.step_s = timeline.steps->mean_s;
    // This file's GPUs are the last.
    std::size_t gpu = summary.gpus.size() - 1;
    while (summary.gpus[gpu].id != lane.second) --gpu;
    summary.ranks.push_back({report, rank.has_value(), timeline.steady, gpu});
  }
}

}  // namespace

void summarise(const EventSource& recorded, const StepOptions& options, Summary& summary,
               timeline::Collector* collector) {
  const WithoutStepMarks source{recorded};
  const Catalog& catalog = source.catalog();
  const bool is_first = summary.files.empty();
  summary.files.push_back(identity_of(catalog));
  if (is_first) {
    summary.run = catalog.run;
    summary.run.steps = options;
    summary.end = catalog.end;
  } else {
    add_end(summary.end, catalog.end);
  }
  summary.complete &= catalog.complete;
  summary.runs_python |= catalog.run.origin == Origin::pytorch_trace ||
                         std::any_of(catalog.stacks.begin(), catalog.stacks.end(),
                                     [](const StackFrame& frame) { return frame.line != 0; });
  for (const Note& note : catalog.notes) add_note(summary, note);

  const Survey survey = survey_lanes(recorded, options);
  if (survey.named_range_is_missing) {
    add_note(summary, {"no-step-range",
                       fmt::format("No two ranges named '{}' launched GPU work, so steps come from "
                                   "the kernel sequence.",
                                   options.range_name)});
  }
  Nanos last_op_end = 0;
  for (const auto& [lane, surveyed] : survey.lanes) {
    last_op_end = std::max(last_op_end, surveyed.last_end);
  }
  const TraceHoles holes = find_holes(source, last_op_end);
  summary.lost_records += holes.lost_records;
  for (const std::vector<Pause>& pauses : holes.pauses) {
    if (std::none_of(pauses.begin(), pauses.end(), std::mem_fn(&Pause::was_profiled))) continue;
    add_note(summary, {"other-profiler",
                       "The job ran a profiler of its own, such as torch.profiler, which had the "
                       "GPU's records meanwhile. That time is untraced here."});
  }
  const timeline::SurveyedFile file{source, survey, holes};
  Sweep sweep = sweep_operations(source, survey, holes, summary.totals,
                                 collector != nullptr ? collector->begin(file) : SweepWatchers{});
  if (!holes.windows.empty()) extrapolate(source, survey, holes, sweep, summary);
  apply_marked_pace(survey, holes, catalog.complete, sweep, summary);
  const std::size_t first_gpu = summary.gpus.size();
  add_gpus(source, survey, holes, sweep, summary);
  add_ranks(catalog, sweep, summary);
  if (collector != nullptr) collector->add(file, sweep, summary, first_gpu);
  std::map<GpuId, Interval> spans;
  for (const auto& [gpu, timeline] : sweep.gpus) {
    // Work may go on after the last window.
    spans[gpu] = {timeline.span.start, std::max(timeline.span.end, timeline.steady_time.end)};
  }
  summary.settings.add(source, spans);
  if (summary.settings.lists_are_cut) {
    add_note(
        summary,
        {"many-settings",
         fmt::format("Only the first {} different L2 windows, set-asides and views are listed.",
                     Settings::most_listed)});
  }
  if (is_first && !sweep.gpus.empty()) {
    summary.busy_cores = busy_cores(source, sweep.gpus.begin()->second.steady_time);
  }
}

}  // namespace gpuwhy

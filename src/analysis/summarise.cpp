#include "analysis/summarise.hpp"

#include <fmt/format.h>

#include <functional>
#include <set>

#include "analysis/frameworks_in_use.hpp"
#include "analysis/segment/marked_pace.hpp"
#include "analysis/timeline/collector.hpp"
#include "analysis/traced_gpu.hpp"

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

}  // namespace

FileSummary identity_of(const Catalog& catalog, std::string name) {
  const RunInfo& run = catalog.run;
  FileSummary file{std::move(name), run.rank, run.world_size, run.hostname};
  if (!catalog.processes.empty()) file.pid = catalog.processes.front().pid;
  for (const ProcessInfo& process : catalog.processes) {
    if (process.rank && run.origin == Origin::recording) file.inner_ranks.push_back(*process.rank);
  }
  if (std::ranges::count(file.inner_ranks, run.rank) == std::ssize(file.inner_ranks))
    file.inner_ranks.clear();
  file.why_no_gpu_work = catalog.why_no_gpu_work;
  file.complete = catalog.complete;
  file.is_being_written = catalog.is_being_written;
  return file;
}

namespace {

void add_catalog(const Catalog& catalog, std::string name, Summary& summary) {
  if (summary.files.empty()) {
    summary.end = catalog.end;
  } else {
    add_end(summary.end, catalog.end);
  }
  summary.files.push_back(identity_of(catalog, std::move(name)));
  summary.complete &= catalog.complete;
  for (const Note& note : catalog.notes) add_note(summary, note);
}

}  // namespace

void add_skim(const Skim& skim, std::string name, Summary& summary) {
  add_catalog(skim.catalog, std::move(name), summary);
  summary.lost_records += skim.lost_records;
  summary.endings.push_back(skim.ending);
  summary.skimmed_ranks += skim.ranks.size();
  for (const auto& [id, read] : skim.gpus) {
    GpuReport& gpu = summary.gpus.emplace_back(GpuSummary{.id = id}).report;
    gpu.gpu = skim.catalog.gpus[id];
    gpu.rank = skim.catalog.run.rank;
    gpu.counters = read.counters;
  }
}

FileAnalysis::FileAnalysis(const EventSource& recorded, StepOptions options,
                           timeline::Collector* collector, std::size_t weight)
    : source_{recorded},
      options_{std::move(options)},
      collector_{collector},
      weight_{weight},
      survey_{survey_file(recorded, options_)},
      plans_{make_plans(source_, survey_)},
      sweep_{file_, collector != nullptr ? collector->begin(file_) : SweepWatchers{}} {
  std::vector<std::optional<Interval>> counted(source_.catalog().gpus.size());
  for (const auto& [gpu, plan] : plans_.gpus) {
    counted[gpu] = plan.counted;
    SweptGpu swept = sweep_.gpus.at(gpu).finish(sweep_.sites);
    Replay replay = replay_gpu(file_, gpu, sweep_, swept);
    gpu_code_.push_back(profile_code(file_, gpu, sweep_, swept));
    traced_.try_emplace(gpu, std::move(swept), std::move(replay));
  }
  counters_ = summarise_counters(source_, counted);
}

void FileAnalysis::add_gpus(Summary& summary) {
  const Catalog& catalog = source_.catalog();
  const TraceHoles& holes = survey_.holes;
  const bool trace_is_whole =
      holes.windows.empty() && std::ranges::all_of(holes.by_process, std::ranges::empty);
  // A GPU that is merely in the machine is not the job's to use.
  const bool gpus_were_assigned =
      !catalog.run.visible_devices.empty() || !catalog.run.job_id.empty();

  for (GpuId id = 0; const GpuDescription& description : catalog.gpus) {
    const CounterSummary& read = counters_[id++];
    const bool seems_held =
        read.held_by_job.value_or(description.visible_to_job != false && read.memory_grew);
    GpuSummary gpu;
    if (traced_.contains(id - 1)) {
      auto& [swept, replay] = traced_.at(id - 1);
      gpu = traced_gpu(file_, id - 1, sweep_.sites, swept, std::move(replay), weight_, summary);
    } else if (!seems_held || (!sweep_.gpus.empty() && (trace_is_whole || !read.ever_busy))) {
      const bool was_assigned = gpus_were_assigned && description.visible_to_job == true &&
                                !read.ever_busy && read.counters.shared == false;
      if (read.held_by_job == true) {
        summary.unused_gpus.push_back({description, read.counters.peak_memory_bytes});
      } else if (was_assigned) {
        summary.unused_gpus.push_back({description});
      }
      continue;
    }
    gpu.id = id - 1;
    gpu.report.gpu = description;
    gpu.report.rank = catalog.run.rank;
    // In a merged trace, each rank has GPUs of its own.
    if (!gpu.report.rank && gpu.report.trace && catalog.run.origin != Origin::recording)
      gpu.report.rank = catalog.processes[plans_.gpus.at(gpu.id).lead.first].rank;
    gpu.report.counters = read.counters;
    gpu.throttling = read.throttling;
    gpu.power_headroom = read.power_headroom;
    summary.gpus.push_back(std::move(gpu));
  }
}

/// Ranks run side by side with the busiest process. Processes that follow each other are phases.
void FileAnalysis::add_ranks(Summary& summary) {
  const Catalog& catalog = source_.catalog();
  const auto& lanes = survey_.lanes;
  std::map<ProcessId, double> most_work;
  for (const auto& [lane, seen] : lanes)
    most_work[lane.first] = std::max(most_work[lane.first], seen.op_ns);
  const auto busiest =
      std::ranges::max_element(lanes, {}, [](auto& lane) { return lane.second.op_ns; });
  std::set<ProcessId> marking;
  for (const auto& [lane, seen] : lanes) {
    const Plan& plan = plans_.of(lane);
    const Interval own{seen.span.start, plan.counted.end};
    const Interval leads{busiest->second.span.start, plans_.of(busiest->first).counted.end};
    std::optional<int> rank = catalog.processes[lane.first].rank;
    if (!rank) rank = catalog.run.rank;
    // The files that were merged into a trace may not share a clock.
    const bool is_beside =
        2 * own.within(leads).length() >= std::min(own.length(), leads.length()) ||
        (rank && catalog.run.origin != Origin::recording);
    // A rank often touches other GPUs than its own, briefly.
    if (seen.op_ns * 10 < most_work[lane.first] || !is_beside) continue;
    // This file's GPUs are the last.
    std::size_t gpu = summary.gpus.size() - 1;
    while (summary.gpus[gpu].id != lane.second) --gpu;
    Profile profile = summary.gpus[gpu].profile;
    std::optional<Steps> steps = summary.gpus[gpu].steps;
    if (sweep_.shared.contains(lane)) {
      const SweptGpu swept = sweep_.shared.at(lane).finish(sweep_.sites);
      profile = job_profile(file_, plan, swept, 0, summary.code);
      steps = steps_of(plan, survey_, swept);
    }
    summary.ranks.push_back(
        {{rank.value_or(int(summary.ranks.size())), catalog.run.hostname,
          catalog.gpus[lane.second].index, steps ? std::optional{steps->mean_s} : std::nullopt,
          counted_split(profile, plan)},
         rank.has_value(),
         std::move(profile),
         gpu,
         !catalog.complete,
         sweep_.collectives.take(lane)});
    thin_collectives(summary.ranks);
    // A process's items count once.
    if (!seen.marked.calls_step || seen.op_ns < most_work[lane.first] ||
        !marking.insert(lane.first).second)
      continue;
    const std::optional<MarkedPace> pace = steps ? marked_pace(plan, survey_) : std::nullopt;
    if (pace) summary.marked_items_per_s += double(weight_) * pace->items_per_step / steps->mean_s;
    if (pace || std::exchange(summary.marks_fall_short, true)) continue;
    summary.notes.push_back({"few-step-marks",
                             "A process's calls of gpuwhy.step give no throughput: no three in a "
                             "row were traced with GPU work between them, or parts of them were "
                             "lost. If the job was traced in windows, run it with --trace full."});
  }
  summary.may_have_lost_marks |= marking.empty() && (!catalog.complete || lanes.empty());
  if (summary.may_have_lost_marks && summary.marked_items_per_s > 0 &&
      !std::exchange(summary.marks_fall_short, true)) {
    summary.notes.push_back({"few-step-marks",
                             "A file that is cut or untraced has no calls of gpuwhy.step, so the "
                             "job's items cannot be added up."});
  }
}

void FileAnalysis::add_to(Summary& summary, std::string name) && {
  const Catalog& catalog = source_.catalog();
  const bool is_first = summary.files.empty();
  add_catalog(catalog, std::move(name), summary);
  if (is_first || (summary.run.command.empty() && !catalog.run.command.empty())) {
    summary.run = catalog.run;
    summary.run.steps = options_;
  }
  if (const Interval time = catalog.range.time; time != all_time)
    summary.time_range = {time.start, std::max(time.end, summary.time_range.value_or(time).end)};
  summary.endings.push_back(survey_.ending);
  if (const Nanos start = catalog.run.started_unix_ns.value_or(0);
      start > 0 && start < INT64_MAX - max_time) {
    Nanos length = 0;
    for (const auto& [gpu, plan] : plans_.gpus) length = std::max(length, plan.counted.end);
    if (length > 0) summary.files.back().unix_time = {start, start + length};
  }
  add_frameworks(source_, summary);

  const auto is_marked = [](const auto& lane) { return lane.second.marked.count > 0; };
  if (!options_.range_name.empty() && std::ranges::none_of(survey_.lanes, is_marked)) {
    add_note(summary, {"no-step-range",
                       fmt::format("No range named '{}' launched GPU work, so steps come from "
                                   "the kernel sequence.",
                                   options_.range_name),
                       true});
  }
  summary.lost_records += survey_.holes.lost_records;
  for (const std::vector<Pause>& pauses : survey_.holes.pauses) {
    if (std::none_of(pauses.begin(), pauses.end(), std::mem_fn(&Pause::was_profiled))) continue;
    add_note(summary, {"other-profiler",
                       "The job ran a profiler of its own, such as torch.profiler, which had the "
                       "GPU's records meanwhile. That time is untraced here."});
  }
  sweep_.totals.add_to(summary.totals, source_, weight_);
  const std::size_t first_gpu = summary.gpus.size();
  add_gpus(summary);
  add_ranks(summary);
  if (survey_.lanes.empty() && !summary.untraced)
    summary.untraced = read_untraced_job(source_, survey_);
  for (const CodeProfile& each : gpu_code_)
    summary.gpu_code.merge(each, double(weight_), summary.code, catalog);
  summary.memory.add(file_);
  if (collector_ != nullptr) collector_->add(file_, summary, first_gpu);
  std::map<GpuId, Interval> spans;
  for (const auto& [gpu, plan] : plans_.gpus)
    spans[gpu] = {plan.segments[0].time.start, plan.counted.end};
  summary.settings.add(source_, spans);
  if (summary.settings.lists_are_cut) {
    add_note(
        summary,
        {"many-settings",
         fmt::format("Only the first {} different L2 windows, set-asides and views are listed.",
                     Settings::most_listed)});
  }
  if (sweep_.gpus.empty()) return;
  const Interval counted = plans_.gpus.begin()->second.counted;
  summary.core_wait.add(core_wait_share(source_, counted), double(weight_));
  if (is_first) {
    summary.busy_cores = busy_cores(source_, counted);
    summary.loader_workers.add(source_, survey_.activities, counted, summary.code);
  }
}

}  // namespace gpuwhy

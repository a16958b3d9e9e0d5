#include "analysis/analysis.hpp"

#include <fmt/format.h>

#include <functional>
#include <set>

#include "analysis/code/code_report.hpp"
#include "analysis/failures/failure.hpp"
#include "analysis/file_notes.hpp"
#include "analysis/findings/diagnosis.hpp"
#include "analysis/headline.hpp"
#include "analysis/over_time/slowdown.hpp"
#include "analysis/over_time/time_range_source.hpp"
#include "analysis/straggler.hpp"
#include "analysis/summarise.hpp"
#include "analysis/timeline/collector.hpp"
#include "analysis/windows/notes.hpp"
#include "gpuwhy/error.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

TraceQuality quality_of(const Summary& run) {
  TraceQuality quality{.lost_records = run.lost_records};
  Nanos observed = 0;
  Nanos unobserved = 0;
  for (const GpuSummary& gpu : run.gpus) {
    observed += gpu.observed;
    unobserved += gpu.unobserved;
    quality.untraced_tail = std::max(quality.untraced_tail, gpu.untraced_tail);
  }
  quality.coverage = observed > 0 ? 1 - static_cast<double>(unobserved) / observed : 0;
  quality.estimated = run.split.untraced > 0 || run.extrapolation || run.skimmed_ranks > 0;
  quality.skimmed_ranks = run.skimmed_ranks;
  quality.extrapolation = run.extrapolation;
  return quality;
}

/// What a reader could otherwise take the wrong way.
void add_caveats(Report& report) {
  const auto note = [&](const char* id, const std::string& text, bool limits_comparison = false) {
    report.notes.push_back({id, text, limits_comparison});
  };
  const Headline& stats = report.stats;
  if (stats.gpu_utilization > 0.5 && stats.activity.sm_active &&
      *stats.activity.sm_active < 0.1 * *stats.gpu_utilization) {
    note("few-sms-active",
         fmt::format("The GPU was busy {} of the time, but only {} of its SMs were active.",
                     format_percent(stats.gpu_utilization),
                     format_percent(stats.activity.sm_active)));
  }
  for (const GpuReport& gpu : report.gpus) {
    if (gpu.counters.shared != true) continue;
    const bool needs_rank = gpu.rank && report.gpus.size() > 1;
    note("shared-gpu", fmt::format("Another process shared GPU {}{}. Device counters and energy "
                                   "include its work, and it may have slowed the job.",
                                   gpu.gpu.index.value_or(0),
                                   needs_rank ? fmt::format(" of rank {}", *gpu.rank) : ""));
  }
  // A recording's report gives its start-up anyway.
  if (!report.startup_s && !report.phases.empty() && report.phases[0].kind == "startup" &&
      report.phases[0].share > 0.25) {
    note("long-warm-up",
         fmt::format("Utilization, steps and findings leave out the first {} as warm-up. If what "
                     "slowed it comes back, profile more steps.",
                     format_seconds(report.phases[0].end_s - report.phases[0].start_s)),
         true);
  }
  if (report.time_range && report.steady.total == 0) {
    note("no-work-in-range",
         "No GPU work was traced in this range: the job ran none, or the range lies between two "
         "trace windows. A wider range shows which.",
         true);
  }
  if (report.trace.extrapolation) {
    for (const Note& each : extrapolation_notes(report.trace)) report.notes.push_back(each);
  }
  if (report.trace.skimmed_ranks > 0) {
    // As in the gain that is worth a finding.
    const bool waits_on_host =
        report.steady.share(report.steady.idle[IdleCause::other_rank]) >= 0.05;
    note("skimmed-ranks",
         fmt::format(
             "{} ranks were only skimmed, since their GPU work is like the others'. A sample "
             "stands for them{}. For all, pass --ranks all.",
             format_whole(report.trace.skimmed_ranks),
             waits_on_host ? ", and may lack a rank that the others wait for on the host" : ""),
         true);
  }
  if (report.trace.lost_records > 0) {
    note("lost-records",
         fmt::format("The trace lacks {}. Their time {}.",
                     format_count(report.trace.lost_records, "record"),
                     report.trace.coverage < 1.0 ? "counts as untraced"
                                                 : "is unknown, and may count as idle"),
         true);
  }
  if (report.trace.untraced_tail > 0) {
    note("untraced-tail", fmt::format("The last {} of the job are untraced.",
                                      format_seconds(to_seconds(report.trace.untraced_tail))));
  }
}

/// One recording's ranks may be missing from another's: a GPU that any of them used is not unused.
void forget_used_gpus(Summary& run) {
  std::set<std::string> listed;
  for (const GpuSummary& gpu : run.gpus) listed.insert(gpu.report.gpu.uuid);
  std::erase_if(run.unused_gpus,
                [&](const UnusedGpu& unused) { return !listed.insert(unused.gpu.uuid).second; });
  // One rank's file says nothing of the GPUs of the other ranks.
  if (run.files.size() == 1 && run.run.rank) run.unused_gpus.clear();
}

void settle_ranks(Summary& run) {
  // Helper processes beside numbered ranks are not part of the collective.
  const auto is_numbered = [](const RankSummary& rank) { return rank.has_rank; };
  if (std::any_of(run.ranks.begin(), run.ranks.end(), is_numbered)) {
    std::erase_if(run.ranks, std::not_fn(is_numbered));
  }
  run.collectives = join_collectives(run);
  if (run.ranks.size() < 2) run.ranks.clear();
  std::stable_sort(run.ranks.begin(), run.ranks.end(),
                   [](const auto& a, const auto& b) { return a.report.rank < b.report.rank; });
  run.straggler = single_out_straggler(run.ranks);
  if (!run.straggler) return;
  for (const std::size_t slow : run.straggler->slow) run.ranks[slow].report.straggler = true;
}

}  // namespace

Analysis::Analysis(StepOptions options)
    : options_{std::move(options)}, summary_{std::make_unique<Summary>()} {}

Analysis::~Analysis() = default;

void Analysis::keep_timeline(const timeline::Limits& limits) {
  timeline_ = std::make_unique<timeline::Collector>(limits);
}

std::function<void()> Analysis::prepare(const EventSource& source, std::string name,
                                        std::size_t weight) {
  StepOptions options = source.catalog().run.steps;
  if (!options_.range_name.empty()) options.range_name = options_.range_name;
  if (options_.items_per_step) options.items_per_step = options_.items_per_step;
  if (!options_.item_name.empty()) options.item_name = options_.item_name;
  // A file without GPU work has a better message than that of an empty range.
  const auto part = range_ && source.catalog().why_no_gpu_work.empty()
                        ? std::make_shared<TimeRangeSource>(source, *range_)
                        : nullptr;
  if (part && part->is_empty()) {
    return [this, part, name = std::move(name)] {
      early_ends_.push_back(part->end());
      early_files_.push_back(identity_of(part->catalog(), name));
    };
  }
  const auto file =
      std::make_shared<FileAnalysis>(part ? *part : source, options, timeline_.get(), weight);
  return [this, &source, options, part, file, name = std::move(name)] {
    std::move(*file).add_to(*summary_, name);
    explain_pace_change(source, options);
  };
}

void Analysis::add(const Skim& skim, std::string name) {
  add_skim(skim, std::move(name), *summary_);
}

void Analysis::explain_pace_change(const EventSource& source, const StepOptions& options) {
  const std::optional<PaceChange> change = std::exchange(summary_->pace_change, {});
  if (!change || !explains_slowdown_) return;
  const auto report_on = [&](const StepStretch& stretch) {
    Analysis part{options};
    part.explains_slowdown_ = false;
    part.narrow_to(stretch.time);
    part.add(source);
    return part.early_ends_.empty() ? part.report() : Report{};
  };
  summary_->slowdown =
      explain_slowdown(*change, report_on(change->before), report_on(change->after));
}

Report Analysis::report() {
  Summary& run = *summary_;
  if (run.files.empty() && !early_ends_.empty()) {
    throw InputError{
        fmt::format("nothing was recorded in that range: the run ends at {:.3f} s.\n--from and "
                    "--to are seconds "
                    "since the start of the run.",
                    to_seconds(std::ranges::max(early_ends_)))};
  }
  // They are not missing, but come last, since the first file stands for the job.
  std::ranges::move(std::exchange(early_files_, {}), std::back_inserter(run.files));
  forget_used_gpus(run);
  settle_ranks(run);
  run.activities = stack_activities(run.code.catalog());

  Report report{.complete = run.complete,
                .command = run.run.command,
                .stats = headline_of(run),
                .step_kinds = run.step_kinds,
                .phases = run.phases,
                .trace = quality_of(run),
                .steady = run.split,
                .settings = run.settings.uses,
                .notes = run.notes};
  if (const std::optional<double> error = run.replay.error()) report.replay = {*error};
  if (run.end) {
    report.exit_code = run.end->exit_code;
    report.signal = run.end->signal;
    report.wall_s = to_seconds(run.end->wall);
    report.cpu_s = run.end->cpu_s;
    report.peak_rss_bytes = run.end->peak_rss_bytes;
  }
  if (run.time_range) {
    report.time_range = {to_seconds(run.time_range->start), to_seconds(run.time_range->end)};
    if (report.wall_s) report.wall_s = to_seconds(run.time_range->length());
  }
  if (!early_ends_.empty()) {
    report.notes.push_back(
        {"ended-before-range",
         fmt::format("{} ended before this range.", format_count(early_ends_.size(), "file")),
         true});
  }
  if (const Steps* steps = run.steps()) report.steps = *steps;
  if (const GpuSummary* lead = run.lead(); lead != nullptr && lead->startup)
    report.startup_s = to_seconds(*lead->startup);
  for (const GpuSummary& gpu : run.gpus) report.gpus.push_back(gpu.report);
  for (const RankSummary& rank : run.ranks) report.ranks.push_back(rank.report);
  run.totals.fill(report);
  run.code_times.fill(report);
  report.code = code_rows(run);
  run.collectives.fill(report);
  run.memory.fill(report);
  report.slowdown = run.slowdown;
  report_failure(run.endings, report);
  if (report.failure) run.failure_kind = report.failure->kind;
  const std::vector<Diagnosis> diagnoses = find_all(run);
  for (const Diagnosis& each : diagnoses) report.findings.push_back(each.finding);
  report.serving = run.serving;
  report.bound = bound_of(run, report.stats);
  for (const Note& note : notes_on_ranks(run)) report.notes.push_back(note);
  add_caveats(report);
  for (const Note& note : notes_on_incomplete(run.files)) report.notes.push_back(note);
  if (timeline_) {
    report.timeline = timeline_->finish(run, diagnoses);
    report.stack_times = stack_times(run);
  }
  return report;
}

}  // namespace gpuwhy

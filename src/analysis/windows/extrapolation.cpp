#include "analysis/windows/extrapolation.hpp"

#include <set>

#include "analysis/ratio_estimate.hpp"
#include "analysis/windows/pace.hpp"

namespace gpuwhy {
namespace {

struct ProcessEstimate {
  StandIns stand_ins;
  std::optional<Pace> pace;
  bool differs = false;
  std::set<GpuId> gpus;  ///< That ran work between the windows.
};

using ProcessEstimates = std::map<ProcessId, ProcessEstimate>;

ProcessEstimates estimate_processes(const ProcessSamples& samples, const TraceHoles& holes,
                                    const Sweep& sweep) {
  ProcessEstimates estimates;
  for (const auto& [id, sample] : samples) {
    const TimelineResult& lead = sweep.lanes.at(sample.lead);
    const LaneWindows& lane = holes.windows.at(sample.lead);
    ProcessEstimate& process = estimates[id];
    process.stand_ins = choose_stand_ins(sample.windows, lane, lead);
    process.pace =
        untraced_pace(lane, sample.windows, process.stand_ins, holes.pauses[id].back(), lead);
    process.differs = process.pace && !is_plausible(*process.pace, lead);
  }
  return estimates;
}

void add_untraced_totals(const EventSource& source, const ProcessSamples& samples,
                         const Sweep& sweep, ProcessEstimates& estimates, Totals& totals) {
  const std::vector<std::string>& names = source.catalog().names;
  std::vector<KernelTotal*> kernels(names.size());
  SampleFinder finder{samples, sweep};
  for (Cursor ops{source.ops()}; const GpuOp* op = ops.next();) {
    const std::optional<std::size_t> window = finder.window_of(*op);
    if (!window) continue;
    ProcessEstimate& process = estimates.at(op->process);
    const double weight = process.stand_ins.weights[*window];
    if (weight == 0) continue;
    process.gpus.insert(op->gpu);
    const auto add_to = [&](auto& total) {
      total.untraced_count += weight;
      total.untraced_ns += weight * static_cast<double>(op->end - op->start);
    };
    if (op->kind == OpKind::kernel) {
      if (kernels[op->name] == nullptr) kernels[op->name] = &totals.kernels.at(names[op->name]);
      add_to(*kernels[op->name]);
    } else {
      CopyTotal& copy = totals.copies.at({std::string{copy_kind(*op)}, op->pageable});
      add_to(copy);
      copy.untraced_bytes += weight * static_cast<double>(op->bytes);
    }
  }
}

/// Stalls that no window caught still belong in the mean step. Quicker launches are other work.
bool corrects_times(const ProcessEstimate& process) {
  return process.pace && !(process.differs && process.pace->usual < 1 && process.pace->mean < 1);
}

void apply_to_timeline(TimelineResult& timeline, const ProcessEstimate& process,
                       const Pause& last) {
  if (corrects_times(process)) correct_for_tracing(timeline, *process.pace);
  if (process.pace && timeline.kernels_per_s) *timeline.kernels_per_s /= process.pace->overall;
  // Device counters ran on after the last window.
  if (last.progress.size() > 1) {
    const Nanos launching_until = last.progress[last.progress.size() - 2].time;
    timeline.steady_time.end = std::max(timeline.steady_time.end, launching_until);
  }
}

/// In the stretches that reach into `time`.
double untraced_steps(const LaneWindows& lane, const StandIns& stand_ins, Interval time) {
  double steps = 0;
  for (std::size_t i = 0; i < lane.between.size(); ++i) {
    if (lane.between[i].time.within(time).length() > 0) steps += stand_ins.progress[i];
  }
  return steps;
}

void number_slow_steps(TimelineResult& lead, const StepStarts& starts, const LaneWindows& lane,
                       const StandIns& stand_ins) {
  if (!lead.steps) return;
  for (SlowStep& step : lead.steps->slowest) {
    const Interval before{starts.times.front(), starts.times[step.number - 1]};
    step.number += std::llround(untraced_steps(lane, stand_ins, before));
  }
}

std::optional<double> margin_of_totals(const ProcessSample& sample, const StandIns& stand_ins) {
  RatioEstimate work;
  for (std::size_t i = 0; i < sample.windows.size(); ++i) {
    const double weight = stand_ins.weights[i];
    const WindowSample& window = sample.windows[i];
    if (weight > 0) work.add({weight * window.run.work_ns, weight * window.launches});
  }
  return work.relative_margin();
}

}  // namespace

void extrapolate(const EventSource& source, const Survey& survey, const TraceHoles& holes,
                 Sweep& sweep, Summary& summary) {
  const ProcessSamples samples = sample_windows(source, survey, holes, sweep, summary.totals);
  ProcessEstimates estimates = estimate_processes(samples, holes, sweep);
  add_untraced_totals(source, samples, sweep, estimates, summary.totals);
  Extrapolation& all =
      summary.extrapolation ? *summary.extrapolation : summary.extrapolation.emplace();
  for (const auto& [id, sample] : samples) {
    const ProcessEstimate& process = estimates.at(id);
    const LaneWindows& windows = holes.windows.at(sample.lead);
    const StepStarts& starts = survey.lanes.at(sample.lead).steps;
    for (const GpuId gpu : process.gpus) {
      const Lane lane{id, gpu};
      std::vector timelines{&sweep.lanes.at(lane)};
      if (leading_lane(gpu, survey) == lane) timelines.push_back(&sweep.gpus.at(gpu));
      for (TimelineResult* timeline : timelines) {
        apply_to_timeline(*timeline, process, holes.pauses[id].back());
        if (sweep.lanes.at(sample.lead).steps)
          number_slow_steps(*timeline, survey.lanes.at(lane).steps, windows, process.stand_ins);
      }
    }
    // Shares of time come from whole steps, so they lack what a mixed window holds beside those.
    all.windows_differ |=
        process.differs || std::ranges::any_of(sample.windows, &WindowSample::is_mixed);
    // The figures of the process with the most windows stand for the job.
    if (sample.windows.size() <= all.windows) continue;
    all = {.windows = sample.windows.size(),
           .margin = margin_of_totals(sample, process.stand_ins),
           .windows_differ = all.windows_differ};
    if (sweep.lanes.at(sample.lead).steps) {
      const Interval loop{starts.times.front(), EventSource::max_time};
      all.steps =
          std::round(double(starts.count) + untraced_steps(windows, process.stand_ins, loop));
    }
    if (corrects_times(process)) all.slowdown = std::max(0.0, 1 / process.pace->usual - 1);
  }
}

}  // namespace gpuwhy

#include "analysis/windows/extrapolation.hpp"

#include "analysis/ratio_estimate.hpp"
#include "analysis/windows/pace.hpp"

namespace gpuwhy {
namespace {

/// The steady operations of one lane.
struct LaneSample {
  struct Sum {
    double count = 0;
    double time = 0;
    double bytes = 0;
  };

  std::unordered_map<NameId, Sum> kernels;
  std::map<std::pair<std::string_view, bool>, Sum> copies;
  double launches = 0;
  std::optional<Correlation> last_graph_launch;
  std::map<std::size_t, RatioEstimate::Sample> work_by_window;
  std::size_t window = 0;

  void add(const GpuOp& op, const LaneWindows& windows) {
    const auto time = static_cast<double>(op.end - op.start);
    Sum& sum = op.kind == OpKind::kernel ? kernels[op.name] : copies[{copy_kind(op), op.pageable}];
    sum = {sum.count + 1, sum.time + time, sum.bytes + static_cast<double>(op.bytes)};
    while (window < windows.between.size() && windows.between[window].time.start < op.start) {
      ++window;
    }
    RatioEstimate::Sample& work = work_by_window[window];
    work.value += time;
    if (op.in_graph) {
      if (last_graph_launch && !is_later(op.correlation, *last_graph_launch)) return;
      last_graph_launch = op.correlation;
    }
    ++launches;
    ++work.base;
  }

  void add_scaled(double scale, const Catalog& catalog, Totals& totals) const {
    for (const auto& [name, sum] : kernels) {
      KernelTotal& kernel = totals.kernels.at(catalog.names[name]);
      kernel.untraced_count += scale * sum.count;
      kernel.untraced_ns += scale * sum.time;
    }
    for (const auto& [kind, sum] : copies) {
      CopyTotal& copy = totals.copies.at({std::string{kind.first}, kind.second});
      copy.untraced_count += scale * sum.count;
      copy.untraced_bytes += scale * sum.bytes;
      copy.untraced_ns += scale * sum.time;
    }
  }
};

/// Launches are counted for a whole process, so its lanes are judged together.
struct ProcessSample {
  Lane lead;  ///< The lane with the most launches.
  double most_launches = 0;
  double launches = 0;
  double launch_rate = 0;
  double scale = 0;  ///< The steady state's untraced launches for each traced one.
  std::optional<Pace> pace;
  bool differs = false;
};

std::map<Lane, LaneSample> sample_lanes(const EventSource& source, const TraceHoles& holes,
                                        const Sweep& sweep) {
  std::map<Lane, LaneSample> samples;
  for (Cursor ops{source.ops()}; const GpuOp* op = ops.next();) {
    const auto windows = holes.windows.find(lane_of(*op));
    if (windows == holes.windows.end()) continue;
    if (sweep.lanes.at(windows->first).steady_parts.contains(op->start)) {
      samples[windows->first].add(*op, windows->second);
    }
  }
  return samples;
}

std::map<ProcessId, ProcessSample> sample_processes(const std::map<Lane, LaneSample>& lanes,
                                                    const TraceHoles& holes, const Sweep& sweep) {
  std::map<ProcessId, ProcessSample> processes;
  for (const auto& [lane, sample] : lanes) {
    const Nanos traced = sweep.lanes.at(lane).steady.time.traced();
    if (traced <= 0) continue;
    ProcessSample& process = processes[lane.first];
    process.launches += sample.launches;
    process.launch_rate += sample.launches / static_cast<double>(traced);
    if (sample.launches <= process.most_launches) continue;
    process.most_launches = sample.launches;
    process.lead = lane;
  }
  for (auto& [id, process] : processes) {
    const TimelineResult& lead = sweep.lanes.at(process.lead);
    const LaneWindows& windows = holes.windows.at(process.lead);
    for (const UntracedStretch& stretch : windows.between) {
      if (stretch.time.start < lead.steady_time.start) continue;
      process.scale += static_cast<double>(stretch.launches) / process.launches;
    }
    TracedRate traced{1 / process.launch_rate};
    if (lead.steps) traced.step_launches = lead.steps->mean_s * second * process.launch_rate;
    process.pace = untraced_pace(windows, holes.pauses[id].back(), lead.steady_time.start, traced);
    process.differs = process.pace && !is_plausible(*process.pace, lead.steady);
    // Stalls that no window caught still belong in the mean step; other work does not.
    if (process.differs && process.pace->usual < 1 && process.pace->mean < 1) process.pace.reset();
  }
  return processes;
}

void apply_to_timeline(TimelineResult& timeline, const ProcessSample& process, const Pause& last) {
  if (process.pace) correct_for_tracing(timeline, *process.pace);
  // Device counters ran on after the last window.
  if (last.progress.size() > 1) {
    const Nanos launching_until = last.progress[last.progress.size() - 2].time;
    timeline.steady_time.end = std::max(timeline.steady_time.end, launching_until);
  }
}

}  // namespace

void extrapolate(const EventSource& source, const Survey& survey, const TraceHoles& holes,
                 Sweep& sweep, Summary& summary) {
  const std::map<Lane, LaneSample> lanes = sample_lanes(source, holes, sweep);
  const std::map<ProcessId, ProcessSample> processes = sample_processes(lanes, holes, sweep);
  Extrapolation& all =
      summary.extrapolation ? *summary.extrapolation : summary.extrapolation.emplace();
  for (const auto& [lane, sample] : lanes) {
    const auto found = processes.find(lane.first);
    if (found == processes.end()) continue;
    const ProcessSample& process = found->second;
    const Pause& last_pause = holes.pauses[lane.first].back();
    sample.add_scaled(process.scale, source.catalog(), summary.totals);
    apply_to_timeline(sweep.lanes.at(lane), process, last_pause);
    if (leading_lane(lane.second, survey) == lane) {
      apply_to_timeline(sweep.gpus.at(lane.second), process, last_pause);
    }
    all.windows_differ |= process.differs;
    // The figures of the lane with the most windows stand for the job.
    if (lane != process.lead || sample.work_by_window.size() <= all.windows) continue;
    RatioEstimate work;
    for (const auto& [window, in_window] : sample.work_by_window) work.add(in_window);
    const std::optional<Steps>& steps = sweep.lanes.at(lane).steps;
    all = {.windows = sample.work_by_window.size(),
           .margin = work.relative_margin(),
           .windows_differ = all.windows_differ};
    if (steps)
      all.steps = std::round(double(steps->count) + process.scale * double(steps->timed_count));
    if (process.pace) all.slowdown = std::max(0.0, 1 / process.pace->usual - 1);
  }
}

}  // namespace gpuwhy

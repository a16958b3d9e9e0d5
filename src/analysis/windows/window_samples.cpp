#include "analysis/windows/window_samples.hpp"

namespace gpuwhy {
namespace {

/// A graph's nodes are one launch.
class LaunchStarts {
 public:
  bool is_start(const GpuOp& op) {
    if (!op.in_graph) return true;
    if (is_conditional_node(op)) return false;
    if (last_graph_ && !is_later(op.correlation, *last_graph_)) return false;
    last_graph_ = op.correlation;
    return true;
  }

 private:
  std::optional<Correlation> last_graph_;
};

/// Counts a process's graph launches in each window from its calls, once that is asked for.
class GraphCalls {
 public:
  GraphCalls(const EventSource& source, ProcessId process, const LaneWindows& windows)
      : source_{source}, process_{process}, stretches_{windows.between} {}

  double operator()(std::size_t window) {
    if (counts_.empty()) count();
    return counts_[window];
  }

 private:
  void count() {
    counts_.resize(stretches_.size() + 1);
    std::size_t window = 0;
    for (Cursor calls{source_.calls()}; const HostCall* call = calls.next();) {
      if (call->process != process_ || call->kind != CallKind::graph_launch) continue;
      while (window < stretches_.size() && stretches_[window].time.start < call->start) ++window;
      ++counts_[window];
    }
  }

  const EventSource& source_;
  ProcessId process_;
  const std::vector<UntracedStretch>& stretches_;
  std::vector<double> counts_;
};

/// Reads the windows of a process's leading lane.
class LeadReader {
 public:
  LeadReader(const LaneWindows& windows, const StepStarts& starts, const TimelineResult& timeline,
             GraphCalls graph_calls)
      : stretches_{windows.between},
        starts_{starts},
        timeline_{timeline},
        graph_calls_{std::move(graph_calls)} {}

  void add(const GpuOp& op, bool is_loops_kernel) {
    while (done_.size() < stretches_.size() && stretches_[done_.size()].time.start < op.start) {
      close_window();
    }
    // The eager steps that come before a graph's capture say nothing of the launches after it.
    if (op.in_graph && !std::exchange(saw_graph_, true)) {
      open_.all = {};
      open_.began_graphs = true;
    }
    const bool begins_launch = launches_.is_start(op);
    open_.all.add(op, begins_launch);
    open_.graphs_seen += op.in_graph && begins_launch;
    if (op.kind == OpKind::kernel) open_.loop_votes += is_loops_kernel ? 1 : -1;

    bool begins_step = false;
    for (; step_ < starts_.times.size() && starts_.times[step_] <= op.start; ++step_) {
      begins_step = true;
    }
    if (!timeline_.steps || !timeline_.steady_parts.contains(op.start)) {
      if (!open_.steady_until) open_.steady_until = op.correlation - 1;
      return;
    }
    open_.steady_until.reset();
    if (begins_step && std::exchange(open_.began_graphs, false)) {
      open_.steady = {};
      open_.steps = 0;
    }
    open_.steady.add(op, begins_launch);
    if (begins_step) open_.steps += static_cast<double>(starts_.stride);
  }

  std::vector<WindowSample> finish() {
    close_window();
    return std::move(done_);
  }

 private:
  struct OpenWindow {
    OpRun all;
    OpRun steady;
    double steps = 0;
    double graphs_seen = 0;
    std::optional<Correlation> steady_until;
    std::int64_t loop_votes = 0;
    bool began_graphs = false;  ///< And no whole step has followed yet.
  };

  /// Whether other work lies beside its steps, other than the job's start-up and its end.
  bool is_mixed(const OpenWindow& window) const {
    const Interval loop = timeline_.steady_time;
    // The steps that its two edges cut are less than two together.
    const double most_cut =
        3 * static_cast<double>(starts_.stride) * window.steady.ops / window.steps;
    return loop.contains(window.all.time.start) && loop.contains(window.all.time.end) &&
           window.all.ops > window.steady.ops + most_cut && window.all.conditional_nodes == 0;
  }

  void close_window() {
    const OpenWindow window = std::exchange(open_, {});
    const bool has_steps = window.steps > 0 && !window.began_graphs;
    if (has_steps && is_mixed(window)) {
      done_.push_back({window.all, window.steps + static_cast<double>(starts_.stride),
                       window.all.launches, static_cast<double>(window.all.time.length()), true,
                       true});
      return;
    }
    const OpRun& run = has_steps ? window.steady : window.all;
    const Nanos time = has_steps
                           ? timeline_.steady_parts.overlap({run.time.start, window.all.time.end})
                           : run.time.length();
    done_.push_back({run, has_steps ? window.steps : 0, run.launches, static_cast<double>(time),
                     !timeline_.steps || has_steps || window.loop_votes > 0});
    if (run.conditional_nodes > 0) {
      const double unseen = std::max(0.0, graph_calls_(done_.size() - 1) - window.graphs_seen);
      done_.back().launches += unseen * run.conditional_nodes / window.all.conditional_nodes;
    }
    // What a step launches on other GPUs may follow its last launch on this one.
    if (has_steps && window.steady_until) done_.back().run.last = *window.steady_until;
  }

  const std::vector<UntracedStretch>& stretches_;
  const StepStarts& starts_;
  const TimelineResult& timeline_;
  GraphCalls graph_calls_;
  LaunchStarts launches_;
  bool saw_graph_ = false;
  std::size_t step_ = 0;
  OpenWindow open_;
  std::vector<WindowSample> done_;
};

ProcessSamples choose_leads(const TraceHoles& holes, const Sweep& sweep) {
  const auto size = [&](Lane lane) {
    const TimelineResult& timeline = sweep.lanes.at(lane);
    return std::pair{timeline.steady.ops, timeline.trace.kernel_count};
  };
  ProcessSamples processes;
  for (const auto& [lane, windows] : holes.windows) {
    Lane& lead = processes.try_emplace(lane.first, ProcessSample{lane}).first->second.lead;
    // A GPU that only start-up used may have had the most operations of the few that were traced.
    const std::size_t lead_count = holes.windows.at(lead).between.size();
    const std::size_t count = windows.between.size();
    if (count > 2 * lead_count || (lead_count <= 2 * count && size(lane) > size(lead))) lead = lane;
  }
  return processes;
}

std::vector<bool> kernels_of_loop(const Catalog& catalog, const Totals& totals) {
  std::vector<bool> in_loop;
  for (const std::string& name : catalog.names) {
    const auto kernel = totals.kernels.find(name);
    in_loop.push_back(kernel != totals.kernels.end() && kernel->second.steady_count > 0);
  }
  return in_loop;
}

void add_other_lanes(const EventSource& source, const Sweep& sweep, ProcessSamples& processes) {
  SampleFinder finder{processes, sweep};
  StickyMap<Lane, LaunchStarts> launches;
  for (Cursor ops{source.ops()}; const GpuOp* op = ops.next();) {
    const auto process = processes.find(op->process);
    if (process == processes.end() || process->second.lead == lane_of(*op)) continue;
    if (!launches[lane_of(*op)].is_start(*op)) continue;
    if (const auto window = finder.window_of(*op)) ++process->second.windows[*window].launches;
  }
}

}  // namespace

void OpRun::add(const GpuOp& op, bool begins_launch) {
  if (ops++ == 0) {
    time = {op.start, op.end};
    first = last = op.correlation;
  }
  time.end = std::max(time.end, op.end);
  if (is_later(first, op.correlation)) first = op.correlation;
  if (is_later(op.correlation, last)) last = op.correlation;
  launches += begins_launch;
  conditional_nodes += is_conditional_node(op);
  work_ns += static_cast<double>(op.end - op.start);
}

ProcessSamples sample_windows(const EventSource& source, const Survey& survey,
                              const TraceHoles& holes, const Sweep& sweep, const Totals& totals) {
  ProcessSamples processes = choose_leads(holes, sweep);
  std::map<Lane, LeadReader> readers;
  for (const auto& [id, process] : processes) {
    const Lane lead = process.lead;
    readers.try_emplace(lead, holes.windows.at(lead), survey.lanes.at(lead).steps,
                        sweep.lanes.at(lead), GraphCalls{source, id, holes.windows.at(lead)});
  }
  const std::vector<bool> in_loop = kernels_of_loop(source.catalog(), totals);
  for (Cursor ops{source.ops()}; const GpuOp* op = ops.next();) {
    const auto reader = readers.find(lane_of(*op));
    if (reader != readers.end()) reader->second.add(*op, in_loop[op->name]);
  }
  for (auto& [lane, reader] : readers) processes.at(lane.first).windows = reader.finish();
  if (holes.windows.size() > processes.size()) add_other_lanes(source, sweep, processes);
  return processes;
}

std::optional<std::size_t> SampleFinder::window_of(const GpuOp& op) {
  const auto process = processes_.find(op.process);
  if (process == processes_.end()) return std::nullopt;
  const std::vector<WindowSample>& windows = process->second.windows;
  // Another GPU may run far behind the lead, so its share of a window goes by the order of launch.
  const bool is_lead = process->second.lead == lane_of(op);
  const auto has_begun = [&](const OpRun& run) {
    return is_lead ? op.start >= run.time.start : !is_later(run.first, op.correlation);
  };
  std::size_t& at = latest_[lane_of(op)];
  while (at + 1 < windows.size() &&
         (windows[at + 1].run.ops == 0 || has_begun(windows[at + 1].run))) {
    ++at;
  }
  const WindowSample& window = windows[at];
  const bool is_inside = is_lead
                             ? op.start <= window.run.time.end &&
                                   (window.steps == 0 || window.is_mixed ||
                                    sweep_.lanes.at(lane_of(op)).steady_parts.contains(op.start))
                             : !is_later(op.correlation, window.run.last);
  if (window.run.ops == 0 || !has_begun(window.run) || !is_inside) return std::nullopt;
  return at;
}

}  // namespace gpuwhy

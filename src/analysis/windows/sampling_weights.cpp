#include "analysis/windows/sampling_weights.hpp"

#include <numeric>

#include "analysis/ratio_estimate.hpp"
#include "analysis/windows/slow_steps.hpp"
#include "analysis/windows/untraced_stalls.hpp"

namespace gpuwhy {
namespace {

/// What one trace window shows of the work around it.
struct WindowSample {
  std::span<Segment> all;
  std::vector<Segment*> chosen;
  Work work;  ///< These four: of the chosen segments.
  double ns = 0;
  double steps = 0;
  LoopId loop = no_loop;
  bool has_whole_step = false;
  double share = 1;  ///< Of its process's launches.

  std::uint32_t window() const { return all[0].window; }
  /// The GPU's time for so many launches.
  double busy_ns(double launches) const {
    return work.launches > 0 ? std::min(ns, work.op_ns) * launches / work.launches : 0;
  }
};

WindowSample sample_of(std::span<Segment> all, bool is_first, bool begins_graphs) {
  WindowSample sample{all};
  bool follows_evaluation = false;
  for (Segment& each : all) {
    // A step that is found from a kernel in its middle leaves its start behind after an evaluation.
    follows_evaluation = each.is_evaluation || (follows_evaluation && each.loop == no_loop);
    if (!each.is_startup && !each.is_rare_stall && !follows_evaluation && each.weight > 0)
      sample.chosen.push_back(&each);
  }
  const auto is_cut = [](const Segment* each) { return each->kind == Piece::cut_step; };
  const auto last = std::find_if(sample.chosen.rbegin(), sample.chosen.rend(),
                                 [&](auto* each) { return !is_cut(each) && each->work.ops > 0; });
  const auto is_unlike_last = [&](const Segment* each) {
    return each->loop != (*last)->loop ||
           (each->work.graph_launches > 0) != ((*last)->work.graph_launches > 0);
  };
  // What a job did first, or before it captured a graph, says nothing of what follows.
  if (last != sample.chosen.rend() && (is_first || begins_graphs)) {
    sample.chosen.erase(sample.chosen.begin(),
                        std::find_if(last, sample.chosen.rend(), is_unlike_last).base());
  }
  // Whole steps show a loop better than the parts of two that the window's edges cut.
  sample.has_whole_step = std::ranges::any_of(sample.chosen, &Segment::is_whole_step);
  std::map<LoopId, double> times;
  for (const Segment* each : sample.chosen)
    times[each->loop] += each->work.ops > 0 ? each->ns() + 1 : 0;
  if (times.empty()) return sample;
  const auto most = std::ranges::max_element(times, {}, [](auto& each) { return each.second; });
  sample.loop = most->first;
  if (sample.has_whole_step && times.size() == 1) std::erase_if(sample.chosen, is_cut);
  for (const Segment* each : sample.chosen) {
    sample.work.add(each->work);
    sample.ns += each->ns();
    sample.steps += each->loop == sample.loop ? each->steps : 0;
  }
  return sample;
}

/// CUPTI does not say which launch the nodes of a graph's loop came from, so calls are counted.
void count_unseen_launches(const EventSource& source, const std::vector<Pause>& pauses,
                           const Work& all, WindowSample& sample) {
  const std::size_t window = sample.window();
  const Interval time{window > 0 ? pauses[window - 1].time.end : -max_time,
                      window < pauses.size() ? pauses[window].time.start : max_time};
  double unseen = -all.graph_launches;
  for (Cursor calls{source.rows<HostCall>(time)}; const HostCall* call = calls.next();) {
    unseen += call->process == sample.all[0].process && call->kind == CallKind::graph_launch;
  }
  sample.work.launches +=
      std::max(0.0, unseen) * sample.work.conditional_nodes / all.conditional_nodes;
}

std::vector<WindowSample> sample_windows(const EventSource& source,
                                         const std::vector<Pause>& pauses, Plan& plan) {
  std::vector<WindowSample> samples;
  bool saw_graph = false;
  for (auto first = plan.segments.begin(); first != plan.segments.end();) {
    const auto last =
        std::ranges::find(first, plan.segments.end(), true, &Segment::is_between_windows);
    Work all;
    for (const Segment& each : std::span{first, last}) all.add(each.work);
    const bool begins_graphs = all.graph_launches > 0 && !std::exchange(saw_graph, true);
    samples.push_back(sample_of({first, last}, samples.empty(), begins_graphs));
    if (all.conditional_nodes > 0) count_unseen_launches(source, pauses, all, samples.back());
    first = last == plan.segments.end() ? last : last + 1;
  }
  return samples;
}

/// Launches are counted for a whole process. Its GPUs share them by their rates as a window ends.
void share_launches(const std::vector<std::vector<WindowSample>*>& lanes) {
  std::map<std::uint32_t, std::vector<WindowSample*>> by_window;
  for (std::vector<WindowSample>* lane : lanes) {
    for (WindowSample& sample : *lane) by_window[sample.window()].push_back(&sample);
  }
  for (const auto& [window, samples] : by_window) {
    const auto end_of = [](const WindowSample* each) { return double(each->all.back().time.end); };
    const double end = end_of(std::ranges::max(samples, {}, end_of));
    double all = 0;
    for (WindowSample* each : samples) {
      const bool goes_on = each->ns > 0 && end_of(each) + each->ns >= end;
      all += each->share = goes_on ? each->work.launches / each->ns : 0;
    }
    for (WindowSample* each : samples) each->share = all > 0 ? each->share / all : 0;
  }
}

/// Only the job's end cuts a window short.
bool has_too_few_samples(const std::vector<WindowSample>& windows, std::size_t at) {
  constexpr double least_ops = 100;
  if (at >= windows.size() || windows[at].work.launches == 0) return true;
  if (at == 0 || at + 1 < windows.size() || windows[at].has_whole_step) return false;
  return windows[at].work.ops < least_ops ||
         (windows[at].loop != no_loop && windows[at - 1].has_whole_step);
}

/// The share of the launches between two windows that are like those of the later one.
double share_like_later(double ns_a_launch, const WindowSample& before, const WindowSample& after) {
  if (before.work.launches == 0) return 1;
  const double earlier = before.ns / before.work.launches;
  const double later = after.ns / after.work.launches;
  if (std::max(earlier, later) <= 2 * std::min(earlier, later)) return 0.5;
  // One launch may be a kernel or a whole graph. Only one mix of the two takes the measured time.
  return std::clamp((ns_a_launch - earlier) / (later - earlier), 0.0, 1.0);
}

/// A time range may begin in a pause, whose launches are then like those of its first window.
Segment weigh_leading_pause(Nanos from, std::span<const Pause> pauses,
                            const std::vector<WindowSample>& windows,
                            std::vector<double>& untraced) {
  const Segment& first = windows[0].all[0];
  Segment head{.time = {from, first.time.start},
               .work_end = from,
               .weight = 0,
               .process = first.process,
               .is_between_windows = true};
  if (has_too_few_samples(windows, 0)) return head;
  for (const Pause& pause : pauses.first(first.window))
    untraced[0] += windows[0].share * double(pause.launches) / windows[0].work.launches;
  head.loop = windows[0].loop;
  head.steps = untraced[0] * windows[0].steps;
  return head;
}

/// While the GPU still has work queued, a stall of the host costs nothing.
void take_out_stalls(const Stalls& stalls, const WindowSample& like, double launches,
                     Segment& between, PaceSample& stretch) {
  const ByCause<double> causes = stalls.time_apart_in(between.time);
  const double stalled_ns = std::reduce(causes.values.begin(), causes.values.end());
  if (!stalls.is_sampled_between_windows || stalled_ns == 0 || like.work.launches == 0) return;
  stretch.stalled_ns = std::clamp(stretch.ns - like.busy_ns(launches), 0.0, stalled_ns);
  stretch.ns -= stretch.stalled_ns;
  between.exposed_stalls = float(stretch.stalled_ns / stalled_ns);
}

/// After its loop, a job may copy its model to the host. That is slow, but takes fewer launches
/// than a step, and belongs to its shutdown.
Nanos end_of_last_step(const Pause& pause, const Stalls& stalls, const WindowSample& like,
                       double launches, Interval time) {
  if (like.steps == 0 || like.share == 0) return time.end;
  const auto last = pause.first_with_fewer_left(like.work.launches / like.steps / like.share);
  if (last == pause.progress.end()) return time.end;
  Nanos end = std::max(last->time + Nanos(like.ns / like.steps),
                       time.start + Nanos(like.busy_ns(launches)));
  if (end >= time.end || time.end - end > longest_shutdown) return time.end;
  for (const Stall& stall : stalls.during({end, time.end})) end = std::max(end, stall.time.end);
  return std::min(end, time.end);
}

bool shows_evaluation(const WindowSample& sample, const Evaluations& evaluations) {
  double ns = 0;
  for (const Segment* each : sample.chosen) ns += evaluations.time_in(each->time);
  return 2 * ns > sample.ns;
}

/// The share of the launches between two windows that evaluations made, if it is known.
std::optional<double> share_of_evaluations(const EventSource& source,
                                           const Evaluations& evaluations, const Segment& between) {
  if (evaluations.time_in(between.time) == 0) return std::nullopt;
  double all = 0;
  double theirs = 0;
  for (Cursor rows{source.rows<Hole>(between.time)}; const Hole* hole = rows.next();) {
    const Interval time{hole->start, hole->end};
    if (hole->process != between.process || time.length() == 0) continue;
    const double rate = double(hole->launches) / double(time.length());
    all += rate * double(time.within(between.time).length());
    for (const Evaluation& each : evaluations.during(time.within(between.time))) {
      if (each.is_thinned) return std::nullopt;
      theirs += rate * double(each.time.within(time).within(between.time).length());
    }
  }
  return all > 0 ? std::optional{theirs / all} : std::nullopt;
}

/// The evaluations of all windows are one sample, which stands for the evaluations between them.
class EvaluationSample {
 public:
  explicit EvaluationSample(std::vector<Segment>& segments) {
    // The rest is mostly what only the first evaluation does, such as loading code.
    const bool has_steps = std::ranges::any_of(
        segments, [](const Segment& each) { return each.is_evaluation && each.is_timed; });
    for (Segment& each : segments) {
      if (!each.is_evaluation || each.is_rare_stall || each.weight == 0) continue;
      if (has_steps && !each.is_timed) continue;
      chosen_.push_back(&each);
      launches_ += each.work.launches;
    }
  }

  bool is_empty() const { return launches_ == 0; }
  void stand_for(double launches) { untraced_ += launches / launches_; }
  void weigh() const {
    for (Segment* each : chosen_) each->weight = 1 + (each->untraced = untraced_);
  }

 private:
  std::vector<Segment*> chosen_;
  double launches_ = 0;
  double untraced_ = 0;
};

void weigh_lane(const EventSource& source, Plan& plan, std::vector<WindowSample>& windows,
                const Survey& survey, bool is_only_lane) {
  const TraceHoles& holes = survey.holes;
  const TimeRange& range = survey.range;
  const std::span pauses{holes.pauses[plan.lead.first]};
  std::vector<double> untraced(windows.size());
  std::vector<PaceSample> stretches;
  std::optional<Segment> head;
  if (range.continues(plan.lead.first) && windows[0].window() > 0)
    head = weigh_leading_pause(range.time.start, pauses, windows, untraced);
  std::optional<Segment> tail;
  const Evaluations& evaluations = survey.stalls[plan.lead.first].evaluations;
  EvaluationSample traced_evaluations{plan.segments};
  for (std::size_t i = 0, before = 0; i < windows.size(); ++i) {
    const bool is_last = i + 1 == windows.size();
    const std::size_t first = windows[i].window();
    const std::size_t count = (is_last ? pauses.size() : windows[i + 1].window()) - first;
    // In later pauses, the process's launches went to its other GPUs.
    const auto own = pauses.subspan(first, is_only_lane ? count : std::min<std::size_t>(count, 1));
    const Segment& edge = windows[i].all.back();
    if (own.empty()) break;
    Segment& between = !is_last ? windows[i].all.data()[windows[i].all.size()]
                                : tail.emplace(Segment{.time = {edge.time.end, edge.time.end},
                                                       .window = edge.window,
                                                       .process = edge.process,
                                                       .is_between_windows = true});
    if (!has_too_few_samples(windows, i)) before = i;
    double launches = 0;
    for (const Pause& pause : own) {
      launches += windows[before].share * double(pause.launches);
      if (is_last && launches > 0 && pause.launches > 0)
        between.time.end = std::max(between.time.end, pause.quiet_since);
    }
    if (is_last) {
      between.time.end = end_of_last_step(own.back(), survey.stalls[plan.lead.first],
                                          windows[before], launches, between.time);
    }
    between.weight = 0;
    PaceSample& stretch = stretches.emplace_back(
        PaceSample{between.ns() - double(holes.suspensions.overlap(between.time))});
    // An evaluation makes no steps of training, and says nothing of their pace.
    std::optional<double> evaluating = share_of_evaluations(source, evaluations, between);
    if (evaluating && !traced_evaluations.is_empty()) {
      traced_evaluations.stand_for(*evaluating * launches);
      launches *= 1 - *std::exchange(evaluating, {});
      // An evaluation first waits for the training that is queued.
      stretch.ns = std::max(stretch.ns - evaluations.time_in(between.time),
                            std::min(stretch.ns, windows[before].busy_ns(launches)));
      stretch.lacks_evaluations = true;
    }
    launches -=
        std::min(launches, windows[before].share * launches_of_saves(source, between, survey));
    take_out_stalls(survey.stalls[plan.lead.first], windows[before], launches, between, stretch);
    const bool has_later = !has_too_few_samples(windows, i + 1);
    const double later = has_later ? share_like_later(stretch.ns / std::max(1.0, launches),
                                                      windows[before], windows[i + 1])
                                   : 0;
    between.loop = launches > 0 ? windows[later > 0.5 ? i + 1 : before].loop : edge.loop;
    for (const auto& [at, share] : {std::pair{before, 1 - later}, std::pair{i + 1, later}}) {
      if (share == 0 || windows[at].work.launches == 0) continue;
      const WindowSample& sample = windows[at];
      const double weight = share * launches / sample.work.launches;
      untraced[at] += weight;
      stretch.traced_ns += weight * sample.ns;
      stretch.steps += weight * (sample.loop == no_loop ? sample.work.ops : sample.steps);
      if (sample.loop == between.loop) between.steps += weight * sample.steps;
    }
    // The loop may have ended here, well before the job's last few launches.
    stretch.is_in_one_loop =
        !between.is_startup && std::ranges::none_of(own, &Pause::was_profiled) &&
        (has_later ? windows[before].loop == windows[i + 1].loop
                   : is_last || own[0].quiet.length() * 10 <= between.time.length());
    if (!shows_evaluation(windows[before], evaluations) &&
        !(has_later && shows_evaluation(windows[i + 1], evaluations))) {
      if (evaluating) stretch.evaluation_ns = evaluations.time_in(between.time);
      stretch.own_launches = 1 - evaluating.value_or(0);
      between.steps *= stretch.own_launches;
    } else if (2 * evaluations.time_in(between.time) < between.ns()) {
      stretch.is_in_one_loop = false;
    }
    if (is_last && stretch.steps > 0) time_on_host(stretch, own, edge.time.end);
    if (between.is_startup) stretches.pop_back();
  }

  RatioEstimate work;
  for (std::size_t i = 0; i < windows.size(); ++i) {
    const WindowSample& sample = windows[i];
    if (sample.work.launches == 0 || has_too_few_samples(windows, i)) continue;
    double cut_launches = 0;
    for (Segment& each : sample.all) {
      // A stall counts once, also in a step that the window's edge cuts.
      if (each.kind != Piece::cut_step || each.is_evaluation || each.is_rare_stall ||
          sample.work.conditional_nodes > 0 || std::ranges::count(sample.chosen, &each) > 0)
        continue;
      cut_launches += each.work.launches;
      each.weight = 0;
    }
    for (Segment* each : sample.chosen) {
      each->untraced = untraced[i];
      each->weight = 1 + untraced[i] + cut_launches / sample.work.launches;
    }
    if (untraced[i] > 0)
      work.add({untraced[i] * sample.work.op_ns, untraced[i] * sample.work.launches});
  }
  const double step_factor = weigh_slow_steps(plan, stretches);
  traced_evaluations.weigh();
  plan.extrapolation = {.windows = windows.size(), .margin = work.relative_margin()};
  if (tail && tail->time.length() > 0) plan.segments.push_back(*tail);
  if (head && head->time.length() > 0) plan.segments.insert(plan.segments.begin(), *head);
  for (Segment& each : plan.segments) each.steps *= each.is_between_windows ? step_factor : 1;
  set_pace(source, survey, plan, stretches);
}

}  // namespace

void weigh_trace_windows(const EventSource& source, const Survey& survey,
                         std::map<Lane, Plan>& lanes) {
  const TraceHoles& holes = survey.holes;
  std::map<Lane, std::vector<WindowSample>> samples;
  std::map<ProcessId, std::vector<std::vector<WindowSample>*>> by_process;
  for (auto& [lane, plan] : lanes) {
    if (holes.pauses[lane.first].empty()) continue;
    samples[lane] = sample_windows(source, holes.pauses[lane.first], plan);
    by_process[lane.first].push_back(&samples[lane]);
  }
  for (const auto& [process, own] : by_process) {
    if (own.size() > 1) share_launches(own);
  }
  for (auto& [lane, windows] : samples) {
    weigh_lane(source, lanes.at(lane), windows, survey, by_process[lane.first].size() == 1);
  }
}

}  // namespace gpuwhy

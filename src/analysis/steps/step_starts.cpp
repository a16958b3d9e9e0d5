#include "analysis/steps/step_starts.hpp"

#include <algorithm>

#include "analysis/host/host_history.hpp"
#include "analysis/steps/anchor.hpp"
#include "analysis/steps/mark_reader.hpp"
#include "analysis/steps/marked_starts.hpp"
#include "analysis/steps/seams.hpp"
#include "analysis/steps/step_openings.hpp"
#include "analysis/steps/trial_runs.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t max_step_starts = 1 << 18;
/// A period this short may be a layer or an inner loop that only shapes or pauses set apart.
constexpr double short_period_ops = 8;

using Anchors = std::map<Lane, Anchor>;

template <class Value>
void keep_every_other(std::vector<Value>& values) {
  for (std::size_t i = 0; i < values.size() / 2; ++i) values[i] = values[2 * i];
  values.resize(values.size() / 2);
}

/// Whether `name` is `wanted`, perhaps followed by the step's number.
bool names_step(std::string_view name, std::string_view wanted) {
  if (!name.starts_with(wanted)) return false;
  name.remove_prefix(wanted.size());
  const std::size_t digits = name.find_first_not_of(" #_-:=.");
  return name.empty() || (digits != std::string_view::npos &&
                          name.find_first_not_of("0123456789", digits) == std::string_view::npos);
}

using StreamTimes = StickyMap<std::uint32_t, double>;

std::set<std::uint32_t> main_streams_among(StreamTimes& kernel_ns) {
  double most = 0;
  for (const auto& [stream, time] : kernel_ns) most = std::max(most, time);
  std::set<std::uint32_t> streams;
  for (const auto& [stream, time] : kernel_ns) {
    if (2 * time >= most) streams.insert(stream);
  }
  return streams;
}

Anchors measure_lanes(const EventSource& source, const TrialRuns& trials, Survey& survey) {
  struct State {
    LaneSurvey* lane = nullptr;
    AnchorSearch search;
    StreamTimes kernel_ns;
  };
  StickyMap<Lane, State> states;
  Seams seams{source};
  for (Cursor ops{source.ops()}; const GpuOp* op = ops.next();) {
    State& state = states[lane_of(*op)];
    if (seams.is_first_after_pause(*op)) state.search.add_seam();
    if (state.lane == nullptr) state.lane = &(survey.lanes[lane_of(*op)] = {op->end});
    state.lane->last_end = std::max(state.lane->last_end, op->end);
    const auto length = static_cast<double>(op->end - op->start);
    state.lane->work_ns += length;
    if (op->kind == OpKind::kernel) state.kernel_ns[op->stream] += length;
    if (!trials.includes(*op)) state.search.add(*op);
  }
  Anchors anchors;
  for (auto& [lane, state] : states) {
    anchors[lane] = state.search.best().value_or(Anchor{});
    state.lane->main_streams = main_streams_among(state.kernel_ns);
  }
  return anchors;
}

void refine_short_periods(const EventSource& source, const TrialRuns& trials, Anchors& anchors) {
  const auto is_short = [](const auto& lane) { return lane.second.period_ops <= short_period_ops; };
  if (std::none_of(anchors.begin(), anchors.end(), is_short)) return;
  StickyMap<Lane, std::optional<AnchorSearch>> searches;
  for (const auto& lane : anchors) {
    if (is_short(lane)) searches[lane.first].emplace(Detail::context);
  }
  Seams seams{source};
  for (Cursor ops{source.ops()}; const GpuOp* op = ops.next();) {
    std::optional<AnchorSearch>& search = searches[lane_of(*op)];
    if (!search || trials.includes(*op)) continue;
    seams.follows_pause(*op) ? search->add_as_context(*op) : search->add(*op);
  }
  for (auto& [lane, search] : searches) {
    const std::optional<Anchor> finer = search ? search->best() : std::nullopt;
    if (!finer) continue;
    // The finer search counts more kinds of operation, so equal periods differ a little.
    Anchor& anchor = anchors[lane];
    if (finer->period_ops >= anchor.period_ops * 1.9) anchor = *finer;
  }
}

void mark_by_anchors(const EventSource& source, const TrialRuns& trials, const Anchors& anchors,
                     Survey& survey) {
  struct State {
    Features features;
    std::uint64_t wanted = 0;
    StepStarts* steps = nullptr;
  };
  StickyMap<Lane, State> states;
  for (const auto& [lane, anchor] : anchors) {
    StepStarts& steps = survey.lanes[lane].steps = {"kernel-sequence"};
    states[lane] = {Features{anchor.detail}, anchor.feature, &steps};
  }
  for (Cursor ops{source.ops()}; const GpuOp* op = ops.next();) {
    State& state = states[lane_of(*op)];
    if (state.wanted == 0 || trials.includes(*op)) continue;
    const Features::List features = state.features.of(*op);
    if (std::find(features.begin(), features.end(), state.wanted) != features.end()) {
      state.steps->add(op->start);
    }
  }
}

void mark_by_ranges(const EventSource& source, const StepOptions& options, Survey& survey) {
  const bool is_users = !options.range_name.empty();
  std::vector<bool> step_names;
  for (const std::string& name : source.catalog().names) {
    step_names.push_back(names_step(name, is_users ? options.range_name : "ProfilerStep"));
  }
  if (std::find(step_names.begin(), step_names.end(), true) == step_names.end()) return;

  HostHistory host{source, std::move(step_names)};
  struct State {
    LaneSurvey* lane = nullptr;
    StepOpenings<Nanos> openings;
  };
  StickyMap<Lane, State> states;
  for (auto& [lane, surveyed] : survey.lanes) states[lane].lane = &surveyed;
  const auto opener_of = [is_users](const State& state) {
    return [is_users, &steps = state.lane->steps](Nanos time) {
      steps.source = is_users ? "range" : "profiler-step";
      steps.add(time);
    };
  };
  for (Cursor ops{source.ops()}; const GpuOp* op = ops.next();) {
    const Launch* launch = host.launch_of(*op);
    if (launch == nullptr) continue;
    State& state = states[lane_of(*op)];
    state.openings.add(launch->step, state.lane->main_streams.contains(op->stream), op->start,
                       opener_of(state));
  }
  for (auto& [lane, state] : states) state.openings.finish(opener_of(state));
}

}  // namespace

void StepStarts::add(Nanos time) {
  if (count++ % stride != 0) return;
  times.push_back(time);
  if (times.size() < max_step_starts) return;
  keep_every_other(times);
  keep_every_other(totals);
  stride *= 2;
}

void StepStarts::add(Nanos time, const std::optional<StepTotals>& marked) {
  if (count % stride == 0) totals.push_back(marked);
  add(time);
}

Survey survey_lanes(const EventSource& source, const StepOptions& options) {
  Survey survey;
  const TrialRuns trials{source};
  Anchors anchors = measure_lanes(source, trials, survey);
  mark_by_ranges(source, options, survey);
  if (options.range_name.empty() && has_step_marks(source.catalog())) {
    find_marked_starts(source, survey);
  }
  std::erase_if(anchors,
                [&](const auto& lane) { return survey.lanes[lane.first].steps.count > 1; });
  survey.named_range_is_missing =
      !options.range_name.empty() && anchors.size() == survey.lanes.size();
  if (!anchors.empty()) {
    refine_short_periods(source, trials, anchors);
    mark_by_anchors(source, trials, anchors, survey);
  }
  return survey;
}

}  // namespace gpuwhy

#include "analysis/windows/logged_steps.hpp"

#include <cmath>

#include "analysis/host/call_pauses.hpp"
#include "analysis/segment/step_times.hpp"

namespace gpuwhy {
namespace {

/// Lengths are counted in bins that are this share wide.
constexpr double bin_width = 0.002;
/// A step may lack a few launches, and one that logs or saves has more. One of two steps' launches
/// has missed its end.
constexpr double least_share_of_launches = 0.9;
constexpr double most_share_of_launches = 1.5;
/// Of the logged steps. With fewer, the log follows another loop than the report does.
constexpr double least_share_of_like_steps = 0.5;
/// Of steps that the host launched faster than the GPU could run them. More would shift the p95,
/// or the median.
constexpr double most_ahead_for_p95 = 0.01;
constexpr double most_ahead_for_median = 0.1;

/// A median of fewer says little.
constexpr double least_steps = 5;

/// Logged steps of about one size.
class StepSample {
 public:
  StepSample(const EventSource& source, const Survey& survey, ProcessId process, double launches,
             Interval time) {
    for (Cursor rows{source.rows<LoggedStep>(time)}; const LoggedStep* row = rows.next();) {
      if (row->process != process || row->start < time.start || row->end > time.end ||
          row->length() <= 0 || row->steps == 0 ||
          survey.holes.suspensions.overlap({row->start, row->end}) > 0)
        continue;
      const bool is_like = row->launches >= least_share_of_launches * launches &&
                           row->launches <= most_share_of_launches * launches;
      if (is_like) {
        add(*row);
      } else {
        others += row->steps;
      }
    }
  }

  double quantile_s(double share) const {
    double left = share * count;
    for (const auto& [number, bin] : bins_) {
      left -= bin.count;
      if (left <= 0) return bin.ns / bin.count / second;
    }
    return 0;
  }

  double count = 0;
  double others = 0;
  double ns = 0;
  Interval span{max_time, 0};
  /// Each with the number of steps up to it.
  std::vector<std::pair<LoggedStep, double>> slowest;

 private:
  struct Bin {
    double count = 0;
    double ns = 0;
  };

  void add(const LoggedStep& row) {
    const double all_ns = double(row.steps) * double(row.length());
    Bin& bin = bins_[int(std::log(double(row.length())) / bin_width)];
    bin = {bin.count + row.steps, bin.ns + all_ns};
    count += row.steps;
    ns += all_ns;
    span = {std::min(span.start, row.start), std::max(span.end, row.end)};
    const auto is_quicker = [&](const auto& each) { return each.first.length() < row.length(); };
    slowest.emplace(std::ranges::find_if(slowest, is_quicker), row, count);
    if (slowest.size() > slowest_kept) slowest.pop_back();
  }

  std::map<int, Bin> bins_;
};

/// The cause is a stall that makes up half of the step's excess.
SlowStep slow_step(const EventSource& source, const Survey& survey, const LoggedStep& row,
                   double number, double usual_s) {
  SlowStep step{std::uint64_t(std::llround(number)), to_seconds(row.length()), IdleCause::unknown};
  const Interval time{row.start, row.end};
  const ByCause<double> stalled = survey.stalls[row.process].time_in(time);
  const IdleCause cause =
      std::ranges::max(stall_causes, {}, [&](auto own) { return stalled[own]; });
  if (stalled[cause] == 0 || 2 * stalled[cause] / second < step.duration_s - usual_s) return step;
  step.cause = cause;
  step.place = read_pauses(source, row.process, time).blame.place(source.catalog());
  return step;
}

void set_times(const StepSample& sample, Steps& steps) {
  steps.logged_count = std::llround(sample.count);
  steps.median_s = sample.quantile_s(0.5);
  steps.p95_s = sample.quantile_s(0.95);
}

/// Traced steps of one loop.
struct TracedSteps {
  Work work;
  double steps = 0;
  double median_s = 0;
};

/// Nothing if the log follows another loop, or the host runs ahead of the GPU.
std::optional<StepSample> sample_like(const EventSource& source, const Survey& survey,
                                      ProcessId process, const TracedSteps& traced, Interval time,
                                      double most_share_ahead) {
  if (traced.steps == 0) return std::nullopt;
  StepSample sample{source, survey, process, traced.work.launches / traced.steps, time};
  // Streams may overlap, so that operations add up to more than the step.
  const double gpu_s = std::min(traced.work.op_ns / traced.steps / second, traced.median_s);
  if (sample.count < least_steps ||
      sample.count < least_share_of_like_steps * (sample.count + sample.others) ||
      sample.quantile_s(most_share_ahead) < least_share_of_launches * gpu_s)
    return std::nullopt;
  return sample;
}

}  // namespace

std::optional<double> logged_pace(const EventSource& source, const Survey& survey,
                                  const Plan& plan) {
  TracedSteps traced;
  std::vector<double> seconds;
  std::optional<LoopId> loop;
  for (const Segment& each : plan.segments) {
    if (!each.is_timed || each.untraced == 0) continue;
    if (std::exchange(loop, each.loop).value_or(each.loop) != each.loop) return std::nullopt;
    traced.work.add(each.work);
    traced.steps += each.steps;
    seconds.push_back(each.step_ns() / second);
  }
  if (seconds.empty()) return std::nullopt;
  traced.median_s = quantile(seconds, 0.5);
  const auto sample = sample_like(source, survey, plan.lead.first, traced, survey.range.time,
                                  most_ahead_for_median);
  return sample ? std::optional{sample->quantile_s(0.5) / traced.median_s} : std::nullopt;
}

void add_logged_steps(const EventSource& source, const Survey& survey, const Plan& plan,
                      std::span<const std::uint64_t> numbers, Steps& steps) {
  if (!plan.extrapolation) return;
  TracedSteps traced{.median_s = steps.median_s};
  for (const Segment& each : plan.timed_steps()) {
    traced.work.add(each.work);
    traced.steps += each.steps;
  }
  const auto like =
      sample_like(source, survey, plan.lead.first, traced, plan.counted, most_ahead_for_p95);
  if (!like || like->count <= traced.steps) return;
  const StepSample& sample = *like;
  set_times(sample, steps);
  for (const auto& [row, place_in_log] : sample.slowest) {
    const auto later = std::ranges::partition_point(
        plan.segments, [&, end = row.end](const Segment& each) { return each.time.start < end; });
    if (later == plan.segments.begin()) continue;
    const Segment& around = later[-1];
    const double steps_after =
        around.steps * double(std::max<Nanos>(0, around.time.end - row.end)) / around.ns();
    const double number = double(numbers[&around - plan.segments.data()]) - steps_after;
    steps.slowest.push_back(slow_step(source, survey, row, std::max(1.0, number), steps.median_s));
  }
  std::ranges::stable_sort(steps.slowest, std::greater{}, &SlowStep::duration_s);
  steps.slowest.resize(std::min(steps.slowest.size(), slowest_kept));
}

std::optional<UntracedJob> read_untraced_job(const EventSource& source, const Survey& survey) {
  std::map<std::pair<ProcessId, std::uint32_t>, double> counts;
  for (Cursor rows{source.rows<LoggedStep>(survey.range.time)};
       const LoggedStep* row = rows.next();)
    counts[{row->process, row->launches}] += double(row->steps) * row->launches;
  if (counts.empty()) return std::nullopt;
  const auto [process, launches] =
      std::ranges::max_element(counts, {}, [](auto& each) { return each.second; })->first;
  const StepSample sample{source, survey, process, double(launches), survey.range.time};
  if (sample.count < least_steps) return std::nullopt;
  Steps steps{.mean_s = sample.ns / sample.count / second, .source = "launch-log"};
  set_times(sample, steps);
  steps.count = steps.timed_count = std::llround(sample.count);
  for (const auto& [row, number] : sample.slowest)
    steps.slowest.push_back(slow_step(source, survey, row, number, steps.median_s));
  const CallPauses pauses = read_pauses(source, process, sample.span);
  return UntracedJob{steps, pauses.ns / std::max(1.0, pauses.sampled_ns),
                     pauses.blame.place(source.catalog())};
}

}  // namespace gpuwhy

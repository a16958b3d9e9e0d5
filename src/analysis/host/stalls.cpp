#include "analysis/host/stalls.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t most_stalls_apart = 1 << 16;
/// Gives a share to within a few points.
constexpr std::uint64_t samples_for_a_share = 128;
/// The longest interval between the samples of a thread that runs.
constexpr Nanos longest_sample_interval = 100 * millisecond;
/// A framework's own code between two passes of its compiler takes a sample or two.
constexpr Nanos longest_break_in_compiling = 15 * millisecond;
/// A later sample may as well be of the next step.
constexpr Nanos longest_break_in_writing = longest_break_in_compiling;
/// The samples of one pause stand for all of its time. What they lack went to CUDA calls, which
/// are sampled more rarely, or to the sampler's own delay, which does not add up.
constexpr Nanos most_unsampled_in_a_pause = 10 * millisecond;

std::optional<IdleCause> stall_cause(Activity activity) {
  if (activity == Activity::checkpoint) return IdleCause::checkpoint;
  if (activity == Activity::compiling) return IdleCause::startup;
  if (activity == Activity::collecting) return IdleCause::gc;
  if (activity == Activity::logging) return IdleCause::logging;
  return activity == Activity::waiting ? std::optional{IdleCause::no_work} : std::nullopt;
}

std::optional<IdleCause> cause_of_long_pause(Activity activity) {
  if (activity == Activity::loader) return IdleCause::input;
  // A framework's own code may be waiting for the GPU without a call, as JAX's does.
  const bool is_own = activity == Activity::other || activity == Activity::fetching;
  return is_own ? std::optional{IdleCause::host_work} : std::nullopt;
}

/// The line that called the logger or the saver that `stack` is in, or 0.
StackId line_that_writes(StackId stack, std::span<const Activity> activities,
                         const Catalog& catalog) {
  const Activity activity = activities[stack];
  if (activity != Activity::logging && activity != Activity::checkpoint) return 0;
  while (stack != 0 && activities[stack] == activity) stack = catalog.stacks[stack].caller;
  return stack;
}

class StallFinder {
 public:
  StackId main_stack = 0;
  StackId last_stack = 0;
  StackSample compiling{};  ///< The last of another thread.
  Stalls stalls;

  /// A thread that only set the job up does not count.
  void note_call(bool is_launching_threads) {
    do_others_call_ |= has_called_ && !is_launching_threads;
    has_called_ |= is_launching_threads;
  }

  /// The time that the next sample stands for.
  Nanos weigh(const StackSample& sample) {
    const Nanos since = sample.end - std::exchange(last_sample_, sample.end);
    return sample.weight_us == 0 ? std::clamp<Nanos>(since, 0, longest_sample_interval)
                                 : sample.weight_us * microsecond;
  }

  void add(const StackSample& sample, Nanos weight, StackId stack, Activity activity,
           bool may_begin) {
    const bool is_traced = sample.weight_us == 0;
    std::optional<IdleCause> cause = stall_cause(activity);
    if (last_cause_ == IdleCause::startup && activity == Activity::framework &&
        sample.end - stalls.list.back().time.end < longest_break_in_compiling) {
      return;
    }
    // The calls since the last tick may be those of another thread, which then has work.
    if (cause == IdleCause::no_work && !is_traced && !sample.in_pause && do_others_call_)
      cause.reset();
    if (weight > StackSample::longest_interval) return add_thinned(sample, weight, stack, cause);
    const bool continues = std::exchange(last_cause_, cause) == cause;
    if (std::exchange(was_traced_, is_traced) != is_traced) first_joinable_ = stalls.list.size();
    stalls.is_sampled_between_windows |= !is_traced;
    if (!cause) return;

    std::vector<Stall>& list = stalls.list;
    const bool joins = list.size() > first_joinable_ && list.back().cause == cause &&
                       (continues || list.size() >= most_stalls_apart);
    if (!joins) {
      const Nanos start = std::max(sample.end - weight, list.empty() ? 0 : list.back().time.end);
      list.push_back({{std::min(start, sample.end), sample.end}, *cause, is_traced});
      list.back().first_sample = sample.end;
    }
    list.back().time.end = std::max(list.back().time.end, sample.end + 1);
    list.back().count += !continues && may_begin;
    list.back().ns += double(weight);
    stalls.blame[*cause].add_stack(stack, double(weight));
  }

  /// Call it before `add`, and once more at the end. `cause` is absent for a sample that ends one.
  void follow_pause(std::optional<IdleCause> cause, Interval time = {}, StackId stack = 0) {
    const double unsampled_ns = double(time.start - pause_.time.start) - pause_.ns;
    if (pause_.count > 0 && (cause != pause_.cause || unsampled_ns > most_unsampled_in_a_pause)) {
      close_pause();
      pause_ = {};
      pause_blame_ = {};
    }
    if (!cause) return;
    const Nanos start = std::max(time.start, stalls.list.empty() ? 0 : stalls.list.back().time.end);
    if (pause_.count == 0) pause_ = {{std::min(start, time.end), time.end}, *cause, false, 1};
    pause_.time.end = time.end + 1;
    pause_.ns += double(time.length());
    pause_blame_.add_stack(stack, double(time.length()));
  }

 private:
  void close_pause() {
    stalls.lacks_shortest_pauses |= stalls.list.size() >= most_stalls_apart;
    if (pause_.ns < double(long_pause_limits[stalls.lacks_shortest_pauses ? 1 : 0])) return;
    stalls.list.push_back(pause_);
    for (std::size_t i = 0; i < long_pause_limits.size(); ++i) {
      if (pause_.ns >= double(long_pause_limits[i]))
        stalls.blame_of_pauses[i][pause_.cause].merge(pause_blame_);
    }
  }

  void add_thinned(const StackSample& sample, Nanos weight, StackId stack,
                   std::optional<IdleCause> cause) {
    stalls.is_sampled_between_windows = true;
    std::vector<ThinnedStalls>& parts = stalls.thinned;
    if (thinned_samples_++ % samples_for_a_share == 0)
      parts.push_back({{parts.empty() ? sample.end - weight : parts.back().time.end}});
    parts.back().time.end = sample.end + 1;
    parts.back().sampled_ns += double(weight);
    if (!cause) return;
    parts.back().ns[*cause] += double(weight);
    stalls.blame[*cause].add_stack(stack, double(weight));
  }

  Stall pause_;
  Blame pause_blame_;
  std::uint64_t thinned_samples_ = 0;
  std::optional<IdleCause> last_cause_;
  Nanos last_sample_ = max_time;
  bool was_traced_ = true;
  bool has_called_ = false;
  bool do_others_call_ = false;
  std::size_t first_joinable_ = 0;
};

}  // namespace

std::span<const Stall> Stalls::during(Interval time) const {
  const auto first =
      std::ranges::partition_point(list, [&](auto& each) { return each.time.end <= time.start; });
  auto last = first;
  while (last != list.end() && last->time.start < time.end) ++last;
  return {first, last};
}

void Stalls::choose_limit(IdleCause cause, std::size_t limit) {
  std::erase_if(list, [&](const Stall& each) {
    return each.cause == cause && each.ns < double(long_pause_limits[limit]);
  });
  blame[cause] = blame_of_pauses[limit][cause];
}

ByCause<double> Stalls::time_in(Interval time) const {
  ByCause<double> ns;
  for (const Stall& each : during(time)) {
    ns[each.cause] +=
        each.ns * double(each.time.within(time).length()) / double(each.time.length());
  }
  const auto is_earlier = [&](const ThinnedStalls& part) { return part.time.end <= time.start; };
  for (auto part = std::ranges::partition_point(thinned, is_earlier);
       part != thinned.end() && part->time.start < time.end; ++part) {
    const double share = double(part->time.within(time).length()) / part->sampled_ns;
    for (const IdleCause cause : stall_causes) ns[cause] += share * part->ns[cause];
  }
  return ns;
}

ByCause<double> Stalls::time_apart_in(Interval time) const {
  ByCause<double> ns = time_in(time);
  for (const IdleCause cause : stall_causes) ns[cause] *= !is_left_to_windows[cause];
  return ns;
}

std::vector<std::optional<ThreadId>> launching_threads(const EventSource& source) {
  struct Seen {
    std::uint64_t calls = 0;
    std::uint64_t timed = 0;
    std::uint64_t first_round = 0;  ///< These two: counted in samples of the main thread.
    std::uint64_t last_round = 0;

    /// PyTorch's autograd thread has a stack only in hooks and recomputed layers.
    bool lives_in_python() const {
      return timed > 0 && 10 * timed >= 9 * (last_round - first_round);
    }
  };
  std::vector<std::map<ThreadId, Seen>> seen(source.catalog().processes.size());
  std::vector<std::uint64_t> rounds(seen.size());
  for (Cursor samples{source.rows<StackSample>()}; const StackSample* sample = samples.next();) {
    Seen& thread = seen[sample->process][sample->thread];
    const bool is_timed = sample->correlation == 0;
    const std::uint64_t round = rounds[sample->process] += is_timed && sample->main_thread;
    if (thread.calls + thread.timed == 0) thread.first_round = round;
    thread.last_round = round;
    ++(is_timed ? thread.timed : thread.calls);
  }
  std::vector<std::optional<ThreadId>> threads;
  for (const auto& process : seen) {
    const auto most = std::ranges::max_element(process, {}, [](const auto& thread) {
      return std::tuple{thread.second.lives_in_python(), thread.second.calls, thread.second.timed};
    });
    threads.push_back(most != process.end() ? std::optional{most->first} : std::nullopt);
  }
  return threads;
}

std::vector<Stalls> read_stalls(const EventSource& source, std::span<const Activity> activities,
                                std::span<const StackId> evaluating) {
  const Catalog& catalog = source.catalog();
  std::vector<Stalls> all(catalog.processes.size());
  const auto stalls = [](Activity each) { return stall_cause(each).has_value(); };
  const bool is_traced_whole = Cursor{source.rows<Hole>()}.next() == nullptr;
  if (is_traced_whole && evaluating.empty() && std::ranges::none_of(activities, stalls)) return all;
  const std::vector<std::optional<ThreadId>> launching = launching_threads(source);
  std::vector<StallFinder> finders(all.size());
  for (Cursor samples{source.rows<StackSample>()}; const StackSample* sample = samples.next();) {
    StallFinder& finder = finders[sample->process];
    if (sample->correlation != 0) {
      finder.note_call(sample->thread == launching[sample->process]);
      continue;
    }
    if (sample->main_thread) finder.main_stack = sample->stack;
    if (sample->thread != launching[sample->process]) {
      if (activities[sample->stack] == Activity::compiling) finder.compiling = *sample;
      continue;
    }
    StackId stack = stack_to_blame(sample->stack, finder.main_stack, activities);
    // PyTorch compiles a backward pass on its autograd thread, when that first runs.
    const Nanos interval =
        std::max(longest_break_in_compiling, 2 * sample->weight_us * microsecond);
    const bool compiles_backward = activities[stack] == Activity::backward &&
                                   finder.compiling.stack != 0 &&
                                   sample->end - finder.compiling.end < interval;
    if (compiles_backward) stack = finder.compiling.stack;
    const Nanos weight = finder.weigh(*sample);
    // Between two calls of a logger, its caller's line frees one tensor and makes the next.
    if (stack != 0 && weight < longest_break_in_writing &&
        stack == line_that_writes(finder.last_stack, activities, catalog))
      stack = finder.last_stack;
    const Activity activity = activities[stack];
    const bool may_wait =
        activity == Activity::logging && reads_back(catalog.stacks[stack], catalog);
    finder.last_stack = may_wait ? 0 : stack;
    // An evaluation is judged as a whole.
    const bool may_be_long_pause = sample->in_pause && weight <= StackSample::longest_interval &&
                                   (evaluating.empty() || evaluating[stack] == 0);
    finder.follow_pause(may_be_long_pause ? cause_of_long_pause(activity) : std::nullopt,
                        {sample->end - weight, sample->end}, stack);
    finder.add(*sample, weight, stack, may_wait ? Activity::other : activity, !compiles_backward);
    if (evaluating.empty()) continue;
    // A stall within an evaluation has a finding of its own.
    finder.stalls.evaluations.add(*sample, stalls(activity) ? 0 : weight, evaluating[stack]);
  }
  for (StallFinder& finder : finders) finder.follow_pause(std::nullopt);
  std::ranges::transform(finders, all.begin(), [](auto& each) { return std::move(each.stalls); });
  return all;
}

}  // namespace gpuwhy

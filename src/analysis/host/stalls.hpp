#pragma once

#include "analysis/host/blame.hpp"
#include "analysis/host/evaluations.hpp"

namespace gpuwhy {

/// The causes that come now and then, so that trace windows may miss them or show too many.
inline constexpr std::array stall_causes{
    IdleCause::checkpoint, IdleCause::startup,   IdleCause::gc,   IdleCause::no_work,
    IdleCause::logging,    IdleCause::host_work, IdleCause::input};

/// The job's own code and its loader run in every step. So only a long time without a CUDA
/// call is a stall of theirs, and only between trace windows is it looked for. One of these says
/// how long: the least is ten samples.
inline constexpr std::array long_pause_limits{50 * millisecond, 200 * millisecond,
                                              400 * millisecond};
constexpr bool needs_long_pause(IdleCause cause) {
  return cause == IdleCause::host_work || cause == IdleCause::input;
}

/// A time in which the launching thread saved, compiled, collected, logged, waited for work, or
/// paused for long.
struct Stall {
  Interval time;
  IdleCause cause = IdleCause::unknown;
  bool is_traced = false;
  std::uint32_t count = 0;  ///< Of those that began in it. In a long job, one holds several.
  double ns = 0;
  Nanos first_sample = 0;
};

/// A thinned recording has the shares of a long time, but no single stalls.
struct ThinnedStalls {
  Interval time;
  ByCause<double> ns;
  double sampled_ns = 0;  ///< Of `time`, which also holds the trace windows that were kept.
};

/// One process's stalls, from its stack samples.
struct Stalls {
  std::vector<Stall> list;  ///< In order.
  std::vector<ThinnedStalls> thinned;
  ByCause<Blame> blame;
  Evaluations evaluations;
  bool are_evaluations_unnamed = false;  ///< Then they may as well be rollouts.
  bool is_sampled_between_windows = false;
  ByCause<bool> is_left_to_windows;  ///< It comes in most steps, so they show its share.

  /// Over the pauses that reach each limit, until one is chosen.
  std::array<ByCause<Blame>, long_pause_limits.size()> blame_of_pauses;
  bool lacks_shortest_pauses = false;  ///< They were too many.

  /// Only the pauses that reach this limit stay stalls of that cause.
  void choose_limit(IdleCause cause, std::size_t limit);
  /// The time that each cause took within `time`.
  ByCause<double> time_in(Interval time) const;
  /// The same without the causes that are left to the trace windows.
  ByCause<double> time_apart_in(Interval time) const;
  /// Those that reach into `time`.
  std::span<const Stall> during(Interval time) const;
};

/// By process: of the threads that run Python, the one that was sampled in the most calls. A save
/// on another thread holds no launch up.
std::vector<std::optional<ThreadId>> launching_threads(const EventSource& source);

/// By process. `evaluating` is as from evaluating_frames.
std::vector<Stalls> read_stalls(const EventSource& source, std::span<const Activity> activities,
                                std::span<const StackId> evaluating);

}  // namespace gpuwhy

#pragma once

#include <ranges>

#include "analysis/profile/profile.hpp"
#include "analysis/segment/survey.hpp"
#include "model/report.hpp"

namespace gpuwhy {

/// How the main loop relates to the optimizer's steps.
struct Accumulation {
  std::string_view step_kind;  ///< As in the report.
  std::optional<std::uint64_t> micro_batches;
  /// The loop's segments in a step. Above 1, each counts as that fraction of a step.
  std::uint64_t parts = 1;
};

/// How the time of a GPU, or of one process on it, counts in the report.
struct Plan {
  std::vector<Segment> segments;  ///< Each begins where the one before it ends.
  IntervalSet holes;
  Lane lead;  ///< The lane with the most work.
  LoopId main_loop = no_loop;
  Interval counted;  ///< The run after start-up.
  std::optional<Extrapolation> extrapolation;
  std::optional<double> pace_margin;  ///< Of the time for a step between trace windows, as a share.
  /// Between trace windows, beyond what the launches there account for.
  double unexplained_ns = 0;
  Profile untraced_stalls;  ///< The time of the stalls between trace windows, and no other.
  Accumulation accumulation;

  bool is_timed_step(const Segment& each) const { return each.is_timed && each.loop == main_loop; }
  /// Without a loop, the whole run is the step.
  bool is_in_steps(const Segment& each) const {
    return main_loop == no_loop || each.loop == main_loop;
  }
  auto timed_steps() const {
    return segments | std::views::filter([this](const Segment& s) { return is_timed_step(s); });
  }
};

struct Plans {
  std::map<GpuId, Plan> gpus;
  std::map<Lane, Plan> shared;  ///< Of the lanes that share their GPU.

  const Plan& of(Lane lane) const {
    return shared.contains(lane) ? shared.at(lane) : gpus.at(lane.second);
  }
};

/// Python with a framework takes up to a few seconds to exit. A longer end is part of the job.
constexpr Nanos longest_shutdown = 5 * second;

/// Takes the segments out of `survey`.
Plans make_plans(const EventSource& source, Survey& survey);

}  // namespace gpuwhy

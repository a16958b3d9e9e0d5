#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/lanes.hpp"
#include "model/event_source.hpp"
#include "model/step_mark.hpp"

namespace gpuwhy {

/// The `source` of steps that come from gpuwhy::step.
constexpr const char* marked_source = "mark";

/// When each step of a lane began on the GPU. Very many steps are thinned to every `stride`-th.
struct StepStarts {
  std::string source;
  std::vector<Nanos> times;
  std::uint64_t stride = 1;
  std::uint64_t count = 0;
  std::vector<std::optional<StepTotals>> totals;  ///< For marked steps, at each of `times`.

  void add(Nanos time);
  void add(Nanos time, const std::optional<StepTotals>& marked);
};

struct LaneSurvey {
  Nanos last_end = 0;
  double work_ns = 0;
  StepStarts steps;
  bool is_marked = false;  ///< Its process called gpuwhy::step, though perhaps too seldom.
  /// Those with at least half of the kernel time of the busiest.
  std::set<std::uint32_t> main_streams;
};

struct Survey {
  std::map<Lane, LaneSurvey> lanes;
  bool named_range_is_missing = false;
};

/// Finds the lanes, and their steps: from the user's range, else from marks, else from a profiler's
/// ranges, else from the operations.
Survey survey_lanes(const EventSource& source, const StepOptions& options);

}  // namespace gpuwhy

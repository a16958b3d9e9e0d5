#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/lanes.hpp"
#include "model/event_source.hpp"

namespace gpuwhy {

/// When each step of a lane began on the GPU. Very many steps are thinned to every `stride`-th.
struct StepStarts {
  std::string source;
  std::vector<Nanos> times;
  std::uint64_t stride = 1;
  std::uint64_t count = 0;

  void add(Nanos time);
};

struct LaneSurvey {
  Nanos last_end = 0;
  double work_ns = 0;
  StepStarts steps;
};

struct Survey {
  std::map<Lane, LaneSurvey> lanes;
  bool named_range_is_missing = false;
};

/// Finds the lanes, and their steps: from ranges where there are some, else from the operations.
Survey survey_lanes(const EventSource& source, const StepOptions& options);

}  // namespace gpuwhy

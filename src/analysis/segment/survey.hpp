#pragma once

#include "analysis/failures/ending.hpp"
#include "analysis/holes.hpp"
#include "analysis/host/stalls.hpp"
#include "analysis/segment/marked_steps.hpp"
#include "analysis/segment/segment.hpp"

namespace gpuwhy {

struct LaneSurvey {
  Interval span;
  double op_ns = 0;
  std::vector<Segment> segments;  ///< Each ends with its last operation.
  MarkedSteps marked;
};

/// What the first pass over a file's operations finds.
struct Survey {
  std::map<Lane, LaneSurvey> lanes;
  std::vector<Loop> loops;
  std::vector<Activity> activities;  ///< By stack.
  TraceHoles holes;
  std::vector<Stalls> stalls;  ///< By process.
  Ending ending;
  Nanos last_op_end = 0;
  TimeRange range;              ///< As in the Catalog.
  std::vector<bool> has_ended;  ///< By process.

  /// Whether the end of a time range cuts the lane's work off.
  bool is_cut_off(Lane lane) const { return range.precedes_work && !has_ended[lane.first]; }
};

Survey survey_file(const EventSource& source, const StepOptions& options);

}  // namespace gpuwhy

#pragma once

#include <string>
#include <vector>

#include "analysis/lanes.hpp"
#include "model/event_source.hpp"
#include "model/step_mark.hpp"

namespace gpuwhy {

/// The steps that a job names itself, by ranges or by gpuwhy::step, as they ran on one GPU.
struct MarkedSteps {
  std::string source;                             ///< As in Steps. Empty if there are too few.
  std::vector<Nanos> starts;                      ///< Very many are thinned to every `stride`-th.
  std::vector<std::optional<StepTotals>> totals;  ///< From gpuwhy::step, at each of `starts`.
  std::uint64_t stride = 1;
  std::uint64_t count = 0;
  Nanos end = max_time;    ///< No operation of theirs starts from here on.
  Interval on_host;        ///< From the start of the first range to the end of the last.
  bool all_began = false;  ///< Each range launched an operation that the trace has.
  bool calls_step = false;

  void add(Nanos start, const std::optional<StepTotals>& marked = {});
};

/// From the user's range, else from marks, else from a profiler's ranges.
std::map<Lane, MarkedSteps> find_marked_steps(const EventSource& source,
                                              const StepOptions& options);

}  // namespace gpuwhy

#pragma once

#include <map>

#include "analysis/segment/segment.hpp"
#include "model/event_source.hpp"

namespace gpuwhy {

/// One pass of a loop within a step, or the rest of that step.
struct Occurrence {
  std::vector<OpRange> ops;
  double ns = 0;
  double steps = 1;
  double weight = 1;
  std::array<double, 2> size{};
};

struct SampledSteps {
  std::vector<OpDigest> ops;
  std::vector<OpRange> ranges;
  std::vector<const Segment*> steps;  ///< One for each range.
};

/// Keyed by the inner loop, or none for the rest of a step, and by whether they are large.
using Groups = std::map<std::pair<LoopId, bool>, std::vector<Occurrence>>;

/// The operations of all of `steps`, or of a few runs of them.
SampledSteps read_steps(const EventSource& source, GpuId gpu,
                        const std::vector<const Segment*>& steps);

/// Takes steps apart into their inner loops and the rest. `sample` has at least one.
Groups group_steps(const SampledSteps& sample);

}  // namespace gpuwhy

#pragma once

#include <vector>

#include "analysis/intervals.hpp"
#include "analysis/windows/pauses.hpp"
#include "model/event_source.hpp"

namespace gpuwhy {

/// Where each process's trace is not whole.
struct TraceHoles {
  std::vector<std::vector<Interval>> by_process;
  std::uint64_t lost_records = 0;
  std::vector<std::vector<Pause>> pauses;  ///< By process.
  std::map<Lane, LaneWindows> windows;     ///< Of the processes that have pauses.
  IntervalSet suspensions;

  /// `last_op_end` closes the holes of a file that does not say when its job ended.
  void add_cut_ends(const Catalog& catalog, Nanos last_op_end);
  /// In the GPU's time.
  std::vector<Interval> of(Lane lane) const;
  /// Those in which the lane may have run beside another process on its GPU.
  std::vector<Interval> hiding_work_of(Lane lane) const;
};

/// Without `windows` and the cut ends, which take a pass over the operations.
TraceHoles read_holes(const EventSource& source);

}  // namespace gpuwhy

#pragma once

#include "analysis/host/blame.hpp"
#include "model/event_source.hpp"

namespace gpuwhy {

/// The time outside trace windows in which a process made no CUDA call, by its main thread's
/// stacks.
struct CallPauses {
  double ns = 0;
  double sampled_ns = 0;
  Blame blame;
};

inline CallPauses read_pauses(const EventSource& source, ProcessId process, Interval time) {
  CallPauses pauses;
  for (Cursor rows{source.rows<StackSample>(time)}; const StackSample* row = rows.next();) {
    if (row->process != process || !row->main_thread || row->weight_us == 0) continue;
    const double ns = double(row->weight_us) * microsecond;
    pauses.sampled_ns += ns;
    if (!row->in_pause) continue;
    pauses.ns += ns;
    pauses.blame.add_stack(row->stack, ns);
  }
  return pauses;
}

}  // namespace gpuwhy

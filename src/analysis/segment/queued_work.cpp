#include "analysis/segment/queued_work.hpp"

#include "model/call_kind.hpp"

namespace gpuwhy {

Nanos end_of_queued_work(const EventSource& source, ProcessId process, std::optional<GpuId> gpu,
                         Interval time) {
  std::optional<Correlation> last;
  for (Cursor calls{source.rows<HostCall>({time.start - second, time.start})};
       const HostCall* call = calls.next();) {
    if (call->process == process && submits_work(call->kind)) last = call->correlation;
  }
  Nanos until = time.start;
  for (Cursor ops{source.rows<GpuOp>(time)}; const GpuOp* op = ops.next();) {
    if (op->process != process || op->gpu != gpu.value_or(op->gpu) || op->correlation == 0)
      continue;
    if (!last || is_later(op->correlation, *last)) break;
    until = std::max(until, std::min(op->start + 1, time.end));
  }
  return until;
}

}  // namespace gpuwhy

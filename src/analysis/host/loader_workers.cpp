#include "analysis/host/loader_workers.hpp"

namespace gpuwhy {

bool waits_for_a_task(StackId stack, const Catalog& catalog) {
  bool is_in_queue = false;
  for (; stack != 0; stack = catalog.stacks[stack].caller) {
    const StackFrame& frame = catalog.stacks[stack];
    const Activity activity = frame_activity(frame, catalog);
    if (frame.users_own) return false;
    if (activity == Activity::loader) break;
    is_in_queue |= activity == Activity::dequeuing;
  }
  return is_in_queue;
}

void LoaderWorkers::add(const EventSource& source, std::span<const Activity> activities,
                        Interval time, StackTable& code) {
  std::map<std::pair<StackId, bool>, double> counts;
  for (Cursor rows{source.rows<WorkerSample>(time)}; const WorkerSample* row = rows.next();) {
    ++counts[{row->stack, row->state == WorkerState::running}];
  }
  const Catalog& catalog = source.catalog();
  for (const auto& [key, count] : counts) {
    const auto [stack, is_running] = key;
    if (activities[stack] != Activity::loader) continue;
    if (waits_for_a_task(stack, catalog)) {
      idle += count;
    } else {
      (is_running ? computing : blocked) += count;
      blame.add_stack(code.stack(stack, catalog), count);
    }
  }
}

}  // namespace gpuwhy

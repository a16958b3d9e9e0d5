#include "analysis/segment/trial_runs.hpp"

#include <map>

namespace gpuwhy {

TrialRuns::TrialRuns(const EventSource& source, std::span<const Activity> activities) {
  const Catalog& catalog = source.catalog();
  std::vector<std::vector<Interval>> times(catalog.processes.size());

  std::map<std::pair<ProcessId, ThreadId>, Nanos> compiling_since;
  for (Cursor samples{source.rows<StackSample>()}; const StackSample* sample = samples.next();) {
    const std::pair thread{sample->process, sample->thread};
    if (activities[sample->stack] == Activity::compiling) {
      const Nanos since = compiling_since.try_emplace(thread, sample->start).first->second;
      extend_list(times[sample->process], {since, sample->end});
    } else {
      compiling_since.erase(thread);
    }
  }

  std::vector<std::optional<bool>> names_compiling(catalog.names.size());
  for (Cursor ranges{source.rows<Range>()}; const Range* range = ranges.next();) {
    std::optional<bool>& compiling = names_compiling[range->name];
    if (!compiling) {
      compiling = range_activity(catalog.names[range->name], range->kind) == Activity::compiling;
    }
    if (*compiling) extend_list(times[range->process], {range->start, range->end});
  }
  for (std::vector<Interval>& list : times) compiling_.emplace_back(std::move(list));
}

}  // namespace gpuwhy

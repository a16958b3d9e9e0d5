#include "analysis/segment/trial_runs.hpp"

#include <map>

#include "analysis/segment/queued_work.hpp"

namespace gpuwhy {
namespace {

constexpr Nanos shortest_compilation = 50 * millisecond;
constexpr std::size_t most_compilations_read = 64;

}  // namespace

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

  // These begin again at the start of the run.
  std::vector<std::vector<Interval>> range_times(times.size());
  std::vector<std::optional<bool>> names_compiling(catalog.names.size());
  for (Cursor ranges{source.rows<Range>()}; const Range* range = ranges.next();) {
    std::optional<bool>& compiling = names_compiling[range->name];
    if (!compiling) {
      compiling = range_activity(catalog.names[range->name], range->kind) == Activity::compiling;
    }
    if (*compiling) extend_list(range_times[range->process], {range->start, range->end});
  }
  for (std::size_t process = 0; process < times.size(); ++process) {
    std::ranges::copy(range_times[process], std::back_inserter(times[process]));
    std::vector<Interval> parts = IntervalSet{std::move(times[process])}.parts();
    // A host that is ahead of the GPU begins to compile while earlier steps still run.
    for (std::size_t read = 0; Interval & part : parts) {
      if (part.length() >= shortest_compilation && read++ < most_compilations_read)
        part.start = end_of_queued_work(source, ProcessId(process), std::nullopt, part);
    }
    std::erase_if(parts, [](const Interval& part) { return part.length() == 0; });
    compiling_.emplace_back(std::move(parts));
  }
}

}  // namespace gpuwhy

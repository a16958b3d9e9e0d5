#include "analysis/failures/last_places.hpp"

#include "analysis/call_sites.hpp"
#include "analysis/failures/last_launches.hpp"
#include "analysis/host/loader_workers.hpp"
#include "analysis/host/stalls.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

/// A file with only the samples that tell best which threads launch, so that a look at a silent
/// job takes no longer after a week: the first, which have most of those inside calls, and the
/// last.
class FirstAndLastSamples final : public EventSource {
 public:
  FirstAndLastSamples(const EventSource& source, Nanos last_launch) : source_{source} {
    constexpr std::size_t most_first_samples = 1 << 17;
    const Interval last{last_launch - 4 * judged_time, last_launch + judged_time};
    Cursor first{source.rows<StackSample>()};
    while (const StackSample* row = first.next(last.start - 1)) {
      if (samples_.size() == most_first_samples) break;
      samples_.push_back(*row);
    }
    for (Cursor rows{source.rows<StackSample>(last)}; const StackSample* row = rows.next();) {
      if (row->start >= last.start) samples_.push_back(*row);
    }
  }

  const Catalog& catalog() const override { return source_.catalog(); }

  std::unique_ptr<AnyRowStream> open(TableNumber table, Interval time) const override {
    struct Batch final : RowStream<StackSample> {
      explicit Batch(std::span<const StackSample> all) : rows{all} {}
      std::span<const StackSample> next() override { return std::exchange(rows, {}); }
      std::span<const StackSample> rows;
    };
    if (table != StackSample::table) return source_.open(table, time);
    return std::make_unique<Batch>(samples_);
  }

 private:
  const EventSource& source_;
  std::vector<StackSample> samples_;
};

StackId most_frequent(const std::map<StackId, int>& counts) {
  return std::ranges::max_element(counts, {}, [](auto& each) { return each.second; })->first;
}

/// A sleep that is so much shorter than the silence must be in a loop.
bool polls(const std::string& line) {
  constexpr std::string_view sleep = "sleep(";
  const std::size_t at = line.find(sleep);
  return at != std::string::npos && std::strtod(line.c_str() + at + sleep.size(), nullptr) <= 5;
}

}  // namespace

std::optional<int> rank_of(ProcessId process, const Catalog& catalog) {
  const std::optional<int> own = catalog.processes[process].rank;
  return own ? own : catalog.run.rank;
}

LastPlaces::LastPlaces(const EventSource& source, Interval time, Nanos last_launch)
    : catalog_{source.catalog()},
      activities_{stack_activities(catalog_)},
      trains_{trains(catalog_)},
      processes_(catalog_.processes.size()) {
  for (Cursor rows{source.rows<StackSample>(time)}; const StackSample* row = rows.next();) {
    if (row->correlation != 0) continue;
    ++processes_[row->process].threads[row->thread][row->stack];
    if (row->main_thread) processes_[row->process].main_thread = row->thread;
  }
  for (Cursor rows{source.rows<WorkerSample>(time)}; const WorkerSample* row = rows.next();) {
    ++processes_[row->process].workers[row->pid][row->stack];
  }
  const std::vector<std::optional<ThreadId>> launchers =
      launching_threads(FirstAndLastSamples{source, last_launch});
  for (std::size_t id = 0; id < processes_.size(); ++id) {
    Process& process = processes_[id];
    const bool is_alive = launchers[id] && process.threads.contains(launchers[id].value_or(0));
    process.launcher = is_alive ? launchers[id] : process.main_thread;
  }
}

WaitKind LastPlaces::wait_kind_of(StackId stack) const {
  if (activities_[stack] == Activity::collective) return WaitKind::collective;
  if (activities_[stack] == Activity::loader) return WaitKind::loader;
  return activities_[stack] == Activity::backward ? WaitKind::backward : WaitKind::blocked;
}

bool LastPlaces::is_occupied(StackId stack) const {
  const Activity activity = activities_[stack];
  if (activity == Activity::compiling || activity == Activity::checkpoint ||
      activity == Activity::waiting) {
    return true;
  }
  if (activity >= Activity::importing) return false;
  const StackFrame& frame = catalog_.stacks[stack];
  const std::string& line = catalog_.names[frame.source];
  // The kernel does not count what a process moves through sockets.
  const std::string& file = catalog_.names[frame.file];
  if (file.ends_with("/socket.py") || file.ends_with("/ssl.py") || contains(line, ".recv") ||
      contains(line, ".sendall(")) {
    return true;
  }
  // A server may get its requests from a queue or a pipe, or poll for them.
  return !trains_ && (activity == Activity::dequeuing || activity == Activity::idle_in_pool ||
                      contains(catalog_.names[frame.function], "recv") || polls(line));
}

void LastPlaces::add(ProcessId id, bool waits_in_cuda, Ending& ending) const {
  const Process& process = processes_[id];
  const std::optional<int> rank = rank_of(id, catalog_);
  if (!process.launcher) {
    // Without stacks, a blocked program may as well be an idle server.
    ending.is_at_work |= !waits_in_cuda;
    ending.launchers.push_back({rank, WaitKind::gpu});
    return;
  }
  const auto stack_of = [&](ThreadId thread) { return most_frequent(process.threads.at(thread)); };
  const StackId own = stack_of(*process.launcher);
  const StackId main = process.main_thread ? stack_of(*process.main_thread) : 0;
  const StackId stack = waits_in_cuda ? own : stack_to_blame(own, main, activities_);
  const WaitKind wait_kind = wait_kind_of(stack);
  ending.is_at_work |= !waits_in_cuda && is_occupied(stack);
  ending.launchers.push_back(
      {rank, waits_in_cuda && wait_kind != WaitKind::collective ? WaitKind::gpu : wait_kind,
       place_of_stack(stack, catalog_)});
  for (const auto& [thread, counts] : process.threads) {
    if (const StackId other = most_frequent(counts); other != own && other != stack)
      ending.others.push_back({rank, WaitKind::other, place_of_stack(other, catalog_)});
  }
  for (const auto& [pid, counts] : process.workers) {
    const StackId worker = most_frequent(counts);
    if (activities_[worker] == Activity::loader && !waits_for_a_task(worker, catalog_))
      ending.others.push_back({rank, WaitKind::worker, place_of_stack(worker, catalog_)});
  }
}

}  // namespace gpuwhy

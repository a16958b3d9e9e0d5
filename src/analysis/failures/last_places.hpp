#pragma once

#include <map>

#include "analysis/failures/ending.hpp"
#include "analysis/host/activity.hpp"

namespace gpuwhy {

std::optional<int> rank_of(ProcessId process, const Catalog& catalog);

/// Where each thread and worker stood for most of a time.
class LastPlaces {
 public:
  LastPlaces(const EventSource& source, Interval time, Nanos last_launch);

  /// Adds the process's threads, and notes if it is at work or gives no evidence of a hang.
  void add(ProcessId process, bool waits_in_cuda, Ending& ending) const;

 private:
  using Counts = std::map<StackId, int>;
  struct Process {
    std::map<ThreadId, Counts> threads;
    std::map<std::uint32_t, Counts> workers;
    std::optional<ThreadId> main_thread;
    std::optional<ThreadId> launcher;
  };

  WaitKind wait_kind_of(StackId stack) const;
  bool is_occupied(StackId stack) const;

  const Catalog& catalog_;
  std::vector<Activity> activities_;
  bool trains_;
  std::vector<Process> processes_;
};

}  // namespace gpuwhy

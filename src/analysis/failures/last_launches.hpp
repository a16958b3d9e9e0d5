#pragma once

#include "analysis/failures/ending.hpp"

namespace gpuwhy {

/// How much of a silence is looked at, and how long a launcher may take to end all ranks.
constexpr Nanos judged_time = 15 * second;

/// Tells whether an error was the end of a job, or something that it got over.
class LastLaunches {
 public:
  /// `times` has each process's last launch, or `max_time` for one that was still at work.
  LastLaunches(const Catalog& catalog, std::vector<Nanos> times)
      : catalog_{catalog}, times_{std::move(times)} {}

  Nanos last() const { return times_.empty() ? 0 : std::ranges::max(times_); }

  /// Whether that process was at work later than that.
  bool works_after(ProcessId process, Nanos time) const {
    if (times_[process] < max_time || catalog_.is_being_written) return times_[process] > time;
    return catalog_.processes[process].whole_until > time;
  }

  /// Whether the job went on, or began again. Other ranks launch until they miss this one.
  bool go_on_after(Nanos time, bool is_rank, std::optional<ProcessId> but = {}) const {
    for (std::size_t id = 0; id < times_.size(); ++id) {
      if (id != but && works_after(ProcessId(id), time + (is_rank ? judged_time : 2 * second)))
        return true;
    }
    return false;
  }

  /// Whether the job failed at about that time, or has been stuck since.
  bool end_at(Nanos time, const Ending& ending, bool is_rank,
              std::optional<ProcessId> but = {}) const {
    if (ending.has_succeeded || go_on_after(time, is_rank, but)) return false;
    if (ending.silence.length() > 0 && !ending.is_at_work) return true;
    // Launchers give their other ranks 30 s to end.
    constexpr Nanos longest_end = 60 * second;
    const Nanos end = catalog_.end ? catalog_.end->wall : ending.silence.end;
    return !ending.is_running && end <= time + longest_end;
  }

 private:
  const Catalog& catalog_;
  std::vector<Nanos> times_;
};

}  // namespace gpuwhy

#pragma once

#include "analysis/failures/last_launches.hpp"

// Each of these fills its part of an Ending whose silence and crashes are known.
namespace gpuwhy {

void add_shortage(const EventSource& source, const LastLaunches& launches, Ending& ending);
void add_fault(const EventSource& source, const LastLaunches& launches, Ending& ending);
void add_host_kill(const EventSource& source, const LastLaunches& launches, Ending& ending);

void add_last_collectives(const EventSource& source, const std::map<ProcessId, Nanos>& silent_since,
                          Ending& ending);

/// By the process's last list within `time`. `error` is the sticky error, or 0 in a wait.
Unfinished read_unfinished(const EventSource& source, ProcessId process, Interval time,
                           std::uint32_t error);

}  // namespace gpuwhy

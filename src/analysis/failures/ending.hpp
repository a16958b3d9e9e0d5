#pragma once

#include "analysis/failures/causes.hpp"

namespace gpuwhy {

/// In the order in which they tell why a job hangs: a collective or a loader only waits for
/// another.
enum class WaitKind : std::uint8_t {
  worker,
  ended,
  blocked,
  loader,
  backward,
  gpu,
  collective,
  other
};

/// Where a thread was as its job ended.
struct LastPlace {
  std::optional<int> rank;
  WaitKind wait_kind = WaitKind::blocked;
  Place place;
};

struct CrashSite {
  Nanos time = 0;
  int signal = 0;
  LastPlace last;
  bool in_python_thread = false;
  bool follows_silence = false;
};

/// How one file's processes stood at its end.
struct Ending {
  Interval silence{};  ///< From the last launch of any process. Empty if one was still launching.
  Nanos limit = 0;
  bool is_at_work = false;  ///< It computed, read, wrote, compiled, saved or waited for requests.
  bool has_launched = false;
  bool has_succeeded = false;
  bool was_ended_from_outside = false;
  bool is_running = false;
  std::vector<LastPlace> launchers;  ///< Of each process, the thread that launches.
  std::vector<LastPlace> others;
  std::vector<CrashSite> crashes;
  std::vector<Unfinished> unfinished;  ///< Of the processes that wait for the GPU in a silence.
  std::vector<LastCollectives> collectives;  ///< Of the ranks in a silence.
  std::optional<Shortage> shortage;
  std::optional<Fault> fault;
  std::optional<SeenXid> xid;  ///< At the fault, or one that ends jobs.
  std::optional<KilledProcess> killed;
  std::vector<Note> notes;  ///< On such errors where they may not be what ended the job.

  /// By this file alone.
  bool is_hang() const;
};

/// When any process last launched, or `max_time` while one has not been silent for a second.
Nanos last_launch(const EventSource& source);

/// Reads little but the end of the file, unless the job has failed.
Ending read_ending(const EventSource& source);

}  // namespace gpuwhy

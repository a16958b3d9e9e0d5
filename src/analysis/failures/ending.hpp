#pragma once

#include "model/event_source.hpp"
#include "model/place.hpp"

namespace gpuwhy {

/// In the order in which they tell why a job hangs: a collective or a loader only waits for
/// another.
enum class Stance : std::uint8_t {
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
  Stance stance = Stance::blocked;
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

  /// By this file alone.
  bool is_hang() const;
};

/// Reads only the end of the operations, but all stack samples if the job ends in a silence.
Ending read_ending(const EventSource& source);

}  // namespace gpuwhy

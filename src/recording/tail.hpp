#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "model/memory_source.hpp"

namespace gpuwhy {

/// The last stretch of a trace, without device and host readings.
struct TraceWindow {
  EventTables tables;
  Nanos start = 0;
  Nanos end = 0;  ///< Up to here, every process that still runs has handed its records in.
};

/// Follows a recording while it is written. A call's cost does not grow with the recording.
class RecordingTail {
 public:
  /// Throws InputError unless `path` is a regular file that can be read.
  explicit RecordingTail(const std::string& path);
  ~RecordingTail();

  /// The `length` before `now`, or less where that holds over `most_rows` operations. `now` is a
  /// time since the run's start, and never falls.
  TraceWindow recent(Nanos now, Nanos length, std::size_t most_rows);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpuwhy

#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "model/event_source.hpp"
#include "model/step_mark.hpp"

namespace gpuwhy {

/// One call of gpuwhy::step.
struct StepMark {
  Nanos time = 0;
  std::uint64_t number = 0;          ///< From 1, among its process's marks in this file.
  std::optional<StepTotals> totals;  ///< Absent where a part of the mark was lost.
};

bool has_step_marks(const Catalog& catalog);

/// Puts marks together from their ranges, and keeps each process's latest.
class MarkReader {
 public:
  explicit MarkReader(const EventSource& source);

  /// The process's last mark up to `time`, or null. Valid until the next call.
  const StepMark* mark_before(ProcessId process, Nanos time);

 private:
  struct Parts {
    Nanos began = 0;
    std::uint64_t count = 0;
    StepTotals totals;
  };

  void add(const Range& range);

  const Catalog& catalog_;
  Cursor<Range> ranges_;
  std::map<std::pair<ProcessId, ThreadId>, Parts> unfinished_;
  std::vector<std::deque<StepMark>> marks_;
};

}  // namespace gpuwhy

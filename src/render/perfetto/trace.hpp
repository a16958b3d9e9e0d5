#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "model/event_source.hpp"
#include "render/perfetto/trace_writer.hpp"

namespace gpuwhy::perfetto {

/// The part of a file's time that is exported, and where it lies in the trace.
struct TimeRange {
  Nanos from = 0;
  Nanos to = max_time;
  Nanos shift = 0;  ///< Added to the file's times.

  bool overlaps(Nanos start, Nanos end) const {
    return start < to && (end > from || start >= from);
  }
  Nanos in_trace(Nanos time) const { return std::clamp(time, from, to) + shift; }
};

/// Time in which a process may have done what its tracks do not show.
struct Untraced {
  Nanos start = 0;
  Nanos end = 0;
  ProcessId process = 0;
  std::optional<GpuId> gpu;  ///< Absent for the host's calls and ranges.
  std::string_view reason;
  std::optional<std::uint64_t> launches;  ///< That were counted meanwhile.
};

/// Streams the files of one job into a trace for Perfetto. docs/exports.md lists its tracks.
class Trace {
 public:
  explicit Trace(ByteSink sink) : writer_{std::move(sink)} {}

  /// `label` tells this file's tracks from those of the others.
  void add(const EventSource& source, std::vector<Untraced> untraced, const TimeRange& range,
           const std::string& label);

  /// Whether no slice or reading lay in the range.
  bool is_empty() const { return is_empty_; }

  /// Returns the size of the whole trace.
  std::uint64_t finish() { return writer_.finish(); }

 private:
  std::vector<TrackId> add_processes(const Catalog& catalog, const std::string& label);

  TraceWriter writer_;
  std::set<std::int32_t> pids_;
  std::uint64_t arrows_ = 0;
  bool is_empty_ = true;
};

/// "GPU 0", by the index that reports give it.
std::string gpu_label(const Catalog& catalog, GpuId gpu);

}  // namespace gpuwhy::perfetto

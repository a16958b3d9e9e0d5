#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "recording/import/json_tracks.hpp"

namespace gpuwhy::recording {

/// Gives the operations and waits of a JSON trace their processes and GPUs, and the processes their
/// ranks. A profiler traces one process, so several that use GPUs mean that traces were merged.
/// Each then has GPUs of its own, as it would in a file of its own.
class GpuTracks {
 public:
  GpuTracks(TraceBuilder& builder, const JsonTracks& tracks) : builder_{builder}, names_{tracks} {}

  /// Adds the row to the builder. Until `finish`, its `process` is the number of its track.
  /// Returns whether it has a valid device, and so was kept.
  bool add(GpuOp op, std::int64_t pid, std::optional<std::int64_t> device);
  void add(Wait wait, std::int64_t pid, std::optional<std::int64_t> device);

  /// Calls must still be in the order of the file.
  void finish(const JsonHeader& header);

  /// After `finish`: the GPU that a process knows by this number.
  std::optional<GpuId> gpu(ProcessId process, std::int64_t device);

 private:
  struct Track {
    std::int64_t pid = 0;
    std::int64_t device = 0;
    bool has_kernels = false;
    std::optional<ProcessId> owner;  ///< Once one process is known to have all of its work.
  };

  std::optional<std::uint16_t> track_of(std::int64_t pid, std::optional<std::int64_t> device);
  void find_owners();
  template <class Row>
  void set_processes(std::vector<Row>& rows);
  void set_ranks(const JsonHeader& header);
  void number_unlabelled_ranks();

  TraceBuilder& builder_;
  const JsonTracks& names_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::uint16_t> ids_;  ///< By pid and device.
  std::vector<Track> tracks_;
  ProcessId busiest_ = 0;
  std::map<std::pair<std::int64_t, ProcessId>, std::set<std::int64_t>> devices_;  ///< By pid.
};

}  // namespace gpuwhy::recording

#pragma once

#include <deque>

#include "recording/import/gpu_tracks.hpp"

namespace gpuwhy::recording {

/// The events of TensorFlow 1's `timeline` module. It makes a process of each stream, and shows the
/// same work again on "stream:all" and "memcpy", so they wait until all names have been read.
class TensorFlowTimeline {
 public:
  explicit TensorFlowTimeline(TraceBuilder& builder) : builder_{builder} {}

  void add(const JsonEvent& event, JsonTrack track, Nanos end);
  void finish(const JsonTracks& tracks, GpuTracks& gpus);

 private:
  TraceBuilder& builder_;
  std::map<std::int64_t, std::deque<GpuOp>> ops_by_pid_;
};

}  // namespace gpuwhy::recording

#pragma once

#include <map>

#include "recording/import/json_tracks.hpp"

namespace gpuwhy::recording {

/// Keeps a trace in an unknown layout from passing for one without GPU work.
class UnreadTracks {
 public:
  explicit UnreadTracks(TraceBuilder& builder) : builder_{builder} {}

  /// An event that may not become an operation, a call or a range of PyTorch's.
  void add(const JsonEvent& event, JsonTrack track);

  /// Throws InputError if the trace gave no operations, but these events show GPU work.
  void refuse_gpu_work(const JsonTracks& tracks) const;

 private:
  TraceBuilder& builder_;
  std::map<JsonTrack, bool> tracks_;  ///< Whether one of its events says that it ran on a GPU.
  bool has_tensorflow_ops_ = false;
  bool has_onnx_nodes_ = false;
};

}  // namespace gpuwhy::recording

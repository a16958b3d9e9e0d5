#pragma once

#include <deque>

#include "recording/import/json_tracks.hpp"

namespace gpuwhy::recording {

/// The events of JAX and TensorFlow, which have no category. What they are follows from the names
/// of their process and thread, so they wait until the whole file has been read.
class XlaEvents {
 public:
  explicit XlaEvents(TraceBuilder& builder) : builder_{builder} {}

  void add(const JsonEvent& event, JsonTrack track, Nanos end);
  void finish(const JsonTracks& tracks);

 private:
  struct Waiting {
    GpuOp op;  ///< Of an event on the host, only the times, name and correlation count.
    JsonTrack track;
    bool has_details = false;
  };

  void add_on_gpu(Waiting event, std::string_view gpu_name, std::string_view stream_name);
  void add_on_host(const Waiting& event);

  TraceBuilder& builder_;
  std::deque<Waiting> events_;
  std::size_t count_ = 0;
};

}  // namespace gpuwhy::recording

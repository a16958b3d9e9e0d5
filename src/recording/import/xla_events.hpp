#pragma once

#include <deque>

#include "recording/import/gpu_tracks.hpp"

namespace gpuwhy::recording {

/// Whether XLA cuts its JSON at about this many events.
bool is_xla_event_limit(std::size_t count);

/// The events of JAX and TensorFlow, which have no category. What they are follows from the names
/// of their process and thread, so they wait until the whole file has been read.
class XlaEvents {
 public:
  XlaEvents(TraceBuilder& builder, GpuTracks& gpus) : builder_{builder}, gpus_{gpus} {}

  void add(const JsonEvent& event, JsonTrack track, Nanos end);
  void finish(const JsonTracks& tracks, const JsonHeader& header);

 private:
  struct Waiting {
    GpuOp op;  ///< Of an event on the host, only the times, name and correlation count.
    JsonTrack track;
    bool has_details = false;
  };

  void add_on_gpu(Waiting event, std::string_view gpu_name, std::string_view stream_name);
  void add_on_host(const Waiting& event);

  TraceBuilder& builder_;
  GpuTracks& gpus_;
  std::deque<Waiting> events_;
  std::size_t count_ = 0;
};

}  // namespace gpuwhy::recording

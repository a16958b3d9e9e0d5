#pragma once

#include <mutex>
#include <unordered_map>
#include <vector>

#include "tracer/channel.hpp"
#include "tracer/name_table.hpp"

namespace gpuwhy {

/// The process's native stack samples, in bounded memory. Each frame is sent once. Thread-safe.
class StackLog {
 public:
  /// `frames` run from the innermost outwards, and their `caller` is ignored.
  StackId intern(std::span<const wire::Frame> frames);

  void add(const StackSample& sample);

  /// Sends what has happened since the last call. For one thread at a time.
  void send(Channel& channel);

 private:
  struct FrameHash {
    std::size_t operator()(const wire::Frame& frame) const;
  };

  void locate_in_binary(wire::Frame& frame);

  NameTable binaries_{2 << 20};
  std::mutex mutex_;
  std::unordered_map<wire::Frame, StackId, FrameHash> ids_;
  std::vector<wire::Frame> new_frames_;
  std::vector<StackSample> samples_;
};

}  // namespace gpuwhy

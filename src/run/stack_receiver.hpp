#pragma once

#include <string_view>
#include <vector>

#include "recording/writer.hpp"
#include "run/frame_resolver.hpp"

namespace gpuwhy {

/// Turns one process's frames into the recording's. Throws InputError for what no tracer sends.
class StackReceiver {
 public:
  StackReceiver(RecordingWriter& writer, std::int64_t pid) : writer_{writer}, resolver_{pid} {}

  void receive_names(std::string_view payload);
  void receive_frames(std::string_view payload);
  StackId stack_of(StackId sent) const;

 private:
  RecordingWriter& writer_;
  FrameResolver resolver_;
  std::vector<std::string> names_{""};
  std::vector<StackId> stacks_{0};
};

}  // namespace gpuwhy

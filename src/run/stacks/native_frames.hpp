#pragma once

#include "recording/writer.hpp"
#include "run/stacks/debug_info.hpp"
#include "run/stacks/source_files.hpp"

namespace gpuwhy {

/// Turns one process's native frames into the recording's. Throws InputError for what no tracer
/// sends.
class NativeFrames {
 public:
  NativeFrames(RecordingWriter& writer, std::int64_t pid) : writer_{writer}, sources_{pid} {}

  void receive_binaries(std::string_view payload);
  void receive_frames(std::string_view payload);
  StackId stack_of(StackId sent) const;

 private:
  StackId resolve(const std::string& binary, std::uint64_t address, StackId caller);
  StackId add_lines(const DebugInfo& info, std::uint64_t address, StackId function);

  RecordingWriter& writer_;
  SourceFiles sources_;
  std::vector<std::string> binaries_{""};
  std::map<std::string, DebugInfo> debug_info_;
  std::vector<StackId> stacks_{0};
};

}  // namespace gpuwhy

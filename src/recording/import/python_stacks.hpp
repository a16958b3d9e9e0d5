#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "recording/import/trace_builder.hpp"

namespace gpuwhy::recording {

/// Turns PyTorch's nested Python events into stack samples that do not overlap: one for each
/// stretch of time in which a thread's stack stayed the same.
class PythonStacks {
 public:
  explicit PythonStacks(TraceBuilder& builder) : builder_{builder} {}

  /// One call, named like "train.py(12): load". Built-in functions are no frames.
  void add_call(const Range& call);

  /// An operator of 2021 and its whole stack, with semicolons between the frames.
  void add_operator(const Range& range, std::string_view call_stack);

  void finish();

 private:
  /// Either a frame on top of the span around it, or a whole stack.
  struct Span {
    Nanos start = 0;
    Nanos end = 0;
    NameId frame = 0;
    StackId stack = 0;
  };
  using Thread = std::pair<ProcessId, ThreadId>;

  const std::optional<StackFrame>& frame_named(NameId name);
  std::size_t count_frames_at_start(const std::vector<Span>& spans);
  void flatten(Thread thread, std::vector<Span>& spans);

  TraceBuilder& builder_;
  std::unordered_map<NameId, std::optional<StackFrame>> frames_;
  std::map<Thread, std::vector<Span>> threads_;
};

}  // namespace gpuwhy::recording

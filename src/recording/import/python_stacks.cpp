#include "recording/import/python_stacks.hpp"

#include <algorithm>

#include "recording/import/decimal.hpp"
#include "recording/import/python_paths.hpp"
#include "support/text.hpp"

namespace gpuwhy::recording {

const std::optional<StackFrame>& PythonStacks::frame_named(NameId name) {
  const auto [entry, is_new] = frames_.try_emplace(name);
  if (!is_new) return entry->second;
  const std::string_view text = builder_.text_of(name);
  if (constexpr std::string_view lead = "nn.Module: "; text.starts_with(lead)) {
    const std::string module{text.substr(lead.size())};
    return entry->second = StackFrame{.file = builder_.name(module_frame_file),
                                      .function = builder_.name(module)};
  }
  const std::size_t close = text.rfind("): ");
  const std::size_t open = text.rfind('(', close);
  if (close == std::string_view::npos || open == std::string_view::npos) return entry->second;
  const std::string_view file = text.substr(0, open);
  StackFrame& frame = entry->second.emplace();
  frame.file = builder_.name(file);
  frame.function = builder_.name(text.substr(close + 3));
  frame.users_own = is_users_python_file(file);
  set_count(frame.line, parse_decimal(text.substr(open + 1, close - open - 1)));
  return entry->second;
}

void PythonStacks::add_call(const Range& call) {
  if (!frame_named(call.name)) return;
  builder_.count_event();
  threads_[{call.process, call.thread}].push_back({call.start, call.end, call.name});
}

void PythonStacks::add_operator(const Range& range, std::string_view call_stack) {
  StackId stack = 0;
  while (!call_stack.empty()) {
    const std::size_t outermost = call_stack.rfind(';') + 1;
    if (auto frame = frame_named(builder_.name(trim(call_stack.substr(outermost))))) {
      frame->caller = stack;
      stack = builder_.stack(*frame);
    }
    call_stack = call_stack.substr(0, outermost == 0 ? 0 : outermost - 1);
  }
  if (stack == 0) return;
  builder_.count_event();
  threads_[{range.process, range.thread}].push_back({range.start, range.end, 0, stack});
}

/// How many spans were already running when they started the profiler. They carry the number of the
/// line that did so, whatever they run later.
std::size_t PythonStacks::count_frames_at_start(const std::vector<Span>& spans) {
  for (std::size_t depth = 0; depth < spans.size() && spans[depth].frame != 0; ++depth) {
    if (depth > 0 && spans[depth].start >= spans[depth - 1].end) break;
    const std::string& name = builder_.text_of(spans[depth].frame);
    if (contains(name, "torch/profiler/") || contains(name, "torch/autograd/profiler"))
      return depth;
  }
  return 0;
}

void PythonStacks::flatten(Thread thread, std::vector<Span>& spans) {
  std::stable_sort(spans.begin(), spans.end(), [](const Span& a, const Span& b) {
    return a.start != b.start ? a.start < b.start : a.end > b.end;
  });
  const std::size_t frames_at_start = count_frames_at_start(spans);
  const bool is_main = builder_.catalog().processes[thread.first].pid == thread.second;

  std::vector<Span> open;
  Nanos now = spans.front().start;
  const auto advance = [&](Nanos until) {
    for (; !open.empty(); open.pop_back()) {
      const Nanos end = std::min(until, open.back().end);
      if (end > now) {
        builder_.add(
            StackSample{now, end, open.back().stack, 0, thread.second, thread.first, is_main});
        now = end;
      }
      if (open.back().end > until) break;
    }
    now = until;
  };
  for (std::size_t index = 0; index < spans.size(); ++index) {
    Span span = spans[index];
    advance(span.start);
    if (span.frame != 0) {
      StackFrame frame = *frame_named(span.frame);
      frame.caller = open.empty() ? 0 : open.back().stack;
      if (index < frames_at_start) frame.line = 0;
      span.stack = builder_.stack(frame);
    }
    open.push_back(span);
  }
  advance(std::numeric_limits<Nanos>::max());
}

void PythonStacks::finish() {
  for (auto& entry : threads_) flatten(entry.first, entry.second);
  threads_.clear();
}

}  // namespace gpuwhy::recording

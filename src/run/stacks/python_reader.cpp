#include "run/stacks/python_reader.hpp"

#include <fmt/format.h>

#include "support/text.hpp"

namespace gpuwhy {
namespace {

// These also end a list that loops.
constexpr std::size_t max_python_depth = 256;
constexpr std::size_t max_thread_states = 4096;
constexpr std::size_t max_variables = 4096;

constexpr int attempts_per_sample = 8;
constexpr int readings_of_first_outermost_frame = 5;
/// From Python 3.14, the lowest bits of a frame's pointers to its code and its variables are flags.
constexpr Address pointer_flags = 3;

}  // namespace

const CPythonLayout* layout_of(const wire::Interpreter& interpreter) {
  const std::string_view version{interpreter.version.data(), interpreter.version.size()};
  for (const CPythonLayout& layout : cpython_layouts) {
    if (version.starts_with(fmt::format("3.{}.", layout.minor_version)) &&
        layout.is_free_threaded == contains(version, "free-threading")) {
      return &layout;
    }
  }
  return nullptr;
}

PythonReader::PythonReader(const Memory& memory, const CPythonLayout& layout,
                           const wire::Interpreter& interpreter)
    : layout_{layout},
      thread_offsets_{layout.threads},
      interpreter_{interpreter},
      pages_{memory},
      code_{memory, layout, interpreter.code_type} {
  CPythonLayout::Threads& at = thread_offsets_;
  if (!at.are_published) return;
  for (int* offset : {&at.first_interpreter, &at.next_interpreter, &at.first_thread,
                      &at.next_thread, &at.id, &at.frame, &at.collector, &at.is_collecting}) {
    *offset = pages_.at<int>(interpreter.runtime + *offset);
  }
}

bool PythonReader::collects(Address interpreter) const {
  const CPythonLayout::Threads& at = thread_offsets_;
  const Address collector = interpreter + at.collector;
  // A patch release may move it.
  const bool is_there = at.pointer_to_youngest == 0 ||
                        pages_.at(collector + at.pointer_to_youngest) == collector + at.youngest;
  return is_there && pages_.at<int>(collector + at.is_collecting) == 1;
}

std::vector<PythonReader::ThreadState> PythonReader::threads() {
  const CPythonLayout::Threads& at = thread_offsets_;
  pages_.clear();
  std::vector<ThreadState> found;
  std::size_t steps = 0;
  is_collecting_ = false;
  const auto follow = [&](Address pointer) {
    if (++steps > max_thread_states) throw Unreadable{};
    return pages_.at(pointer);
  };
  for (Address interpreter = follow(interpreter_.runtime + at.first_interpreter); interpreter != 0;
       interpreter = follow(interpreter + at.next_interpreter)) {
    is_collecting_ = collects(interpreter);  // The main interpreter is the last.
    for (Address state = follow(interpreter + at.first_thread); state != 0;
         state = follow(state + at.next_thread)) {
      found.push_back({state, static_cast<ThreadId>(pages_.at(state + at.id))});
    }
  }
  return found;
}

void PythonReader::add_frames(Address thread_state, std::vector<RawFrame>& frames) {
  const CPythonLayout::Frame& at = layout_.frame;
  Address frame = pages_.at(thread_state + thread_offsets_.frame);
  if (layout_.has_c_frames()) frame = pages_.at(frame + thread_offsets_.frame_in_c_frame);
  std::size_t entries_from_c = 0;
  for (; frame != 0 && frames.size() < max_python_depth; frame = pages_.at(frame + at.caller)) {
    if (at.owner != 0 && pages_.at<std::uint8_t>(frame + at.owner) > at.last_python_owner) {
      if (++entries_from_c > 2 * max_python_depth) throw Unreadable{};
      continue;
    }
    frames.push_back(
        {frame, pages_.at(frame + at.code) & ~pointer_flags, pages_.at(frame + at.instruction),
         at.bytecode_copy != 0 ? pages_.at<std::uint32_t>(frame + at.bytecode_copy) : 0,
         pages_.at(frame + layout_.objects.locals) & ~pointer_flags});
  }
}

std::vector<PythonReader::RawFrame> PythonReader::frames_of(std::span<const ThreadState> threads,
                                                            ThreadId id) {
  pages_.clear();
  std::vector<RawFrame> frames;
  // An interpreter is newer than the one that called into it, so its frames come first.
  for (const ThreadState& thread : threads) {
    if (thread.id == id) add_frames(thread.address, frames);
  }
  return frames;
}

std::int64_t PythonReader::offset_of(const RawFrame& frame) {
  const CPythonLayout::Code& at = layout_.code;
  if (at.bytecode == 0) {
    const std::int64_t index = static_cast<std::int32_t>(frame.instruction);
    return layout_.minor_version == 9 ? index : 2 * index;
  }
  Address bytecode = frame.code + at.bytecode;
  if (frame.bytecode_copy != 0) {
    const Address copies = pages_.at(frame.code + at.bytecode_copies) + at.first_bytecode_copy;
    bytecode = pages_.at(copies + frame.bytecode_copy * sizeof(Address));
  }
  return static_cast<std::int64_t>(frame.instruction - bytecode);
}

PythonStack PythonReader::describe(std::span<const RawFrame> frames) {
  PythonStack stack;
  for (const RawFrame& frame : frames) {
    std::shared_ptr<const PythonCode> code = code_.read(frame.code);
    if (code->is_synthetic) continue;
    const std::optional<std::uint32_t> line = code->lines.line_at(offset_of(frame));
    if (!line) throw Unreadable{};
    stack.push_back({std::move(code), *line, frame.address, frame.code, frame.first_local});
  }
  return stack;
}

PythonStack PythonReader::sample(std::span<const ThreadState> threads, ThreadId id) {
  if (outermost_code_.size() > max_thread_states) outermost_code_.clear();
  Address candidate = 0;
  for (int attempt = 0, agreeing = 0; attempt < attempts_per_sample; ++attempt) {
    try {
      const std::vector<RawFrame> frames = frames_of(threads, id);
      PythonStack stack = describe(frames);
      if (stack.empty()) break;
      // A frame that yields or returns meanwhile loses its caller, and then seems the outermost.
      if (stack.back().code->is_resumable && frames.size() < max_python_depth) continue;
      const Address outermost = frames.back().code;
      agreeing = std::exchange(candidate, frames.back().address) == frames.back().address
                     ? agreeing + 1
                     : 1;
      // A function that returns all the time tears several readings in a row alike.
      Address& known = outermost_code_[id];
      if (agreeing == (known == 0 ? readings_of_first_outermost_frame : attempts_per_sample))
        known = outermost;
      if (known == outermost) return stack;
    } catch (const Unreadable&) {
      // The thread has moved on.
    }
  }
  return {};
}

std::vector<std::string> PythonReader::environment() {
  pages_.clear();
  std::vector<std::string> variables;
  for (Address entry = pages_.at(interpreter_.environment); variables.size() < max_variables;
       entry += sizeof(Address)) {
    Address text = pages_.at(entry);
    if (text == 0) break;
    std::string& variable = variables.emplace_back();
    for (char letter = 0; variable.size() < PATH_MAX && (letter = pages_.at<char>(text++)) != 0;) {
      variable += letter;
    }
  }
  return variables;
}

}  // namespace gpuwhy

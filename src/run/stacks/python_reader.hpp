#pragma once

#include <span>

#include "run/stacks/python_code.hpp"
#include "tracer/shared/sampling_page.hpp"

namespace gpuwhy {

/// Null for a version whose layout is not known.
const CPythonLayout* layout_of(const wire::Interpreter& interpreter);

/// Reads the stacks of a Python process from its memory. For one thread at a time.
/// Every function but `sample` throws Unreadable.
class PythonReader {
 public:
  /// A thread has one in each interpreter that it has entered.
  struct ThreadState {
    Address address = 0;
    ThreadId id = 0;
  };

  /// As much of a frame as changes when its thread goes on.
  struct RawFrame {
    Address address = 0;
    Address code = 0;
    std::uint64_t instruction = 0;
    std::uint32_t bytecode_copy = 0;
    Address first_local = 0;
  };

  PythonReader(const Memory& memory, const CPythonLayout& layout,
               const wire::Interpreter& interpreter);

  /// The newest come first, so the last is the main thread's in the main interpreter.
  std::vector<ThreadState> threads();

  /// For a thread that stands still. Empty if it runs no Python.
  std::vector<RawFrame> frames_of(std::span<const ThreadState> threads, ThreadId id);
  PythonStack describe(std::span<const RawFrame> frames);

  /// For a thread that may be running. Empty if it runs no Python, or no reading was whole.
  PythonStack sample(std::span<const ThreadState> threads, ThreadId id);

  /// Whether the main interpreter's garbage collector was at work during the last call of
  /// `threads`.
  bool is_collecting() const { return is_collecting_; }

  /// The process's variables, as NAME=VALUE.
  std::vector<std::string> environment();

  /// Grows whenever a function is met for the first time.
  std::uint64_t new_code_count() const { return code_.new_count(); }

 private:
  void add_frames(Address thread_state, std::vector<RawFrame>& frames);
  bool collects(Address interpreter) const;
  std::int64_t offset_of(const RawFrame& frame);

  const CPythonLayout& layout_;
  CPythonLayout::Threads thread_offsets_;
  wire::Interpreter interpreter_;
  PageCache pages_;
  PythonCodeReader code_;
  std::unordered_map<ThreadId, Address> outermost_code_;
  bool is_collecting_ = false;
};

}  // namespace gpuwhy

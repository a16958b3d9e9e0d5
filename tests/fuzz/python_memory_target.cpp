#include "fuzz/promise.hpp"
#include "fuzz/targets.hpp"
#include "run/stacks/python_objects.hpp"
#include "run/stacks/python_reader.hpp"

namespace gpuwhy::fuzz {
namespace {

/// The input lies at address 0, with zeros after it.
class InputMemory : public Memory {
 public:
  explicit InputMemory(std::string_view bytes) : bytes_{bytes} { bytes_.resize(1 << 17); }

  void copy(Address from, void* to, std::size_t size) const override {
    if (from > bytes_.size() || size > bytes_.size() - from) throw Unreadable{};
    bytes_.copy(static_cast<char*>(to), size, from);
  }

 private:
  std::string bytes_;
};

}  // namespace

bool read_python_memory(std::string_view bytes) try {
  const InputMemory memory{bytes};
  wire::Interpreter interpreter{};
  memory.copy(0, &interpreter, sizeof interpreter);
  const CPythonLayout* layout = layout_of(interpreter);
  if (layout == nullptr) return false;
  PythonReader reader{memory, *layout, interpreter};
  const std::vector<PythonReader::ThreadState> threads = reader.threads();
  if (threads.empty()) return false;
  const PythonStack stack = reader.sample(std::span{threads}.first(1), threads[0].id);
  for (const PythonFrame& frame : stack) promise(frame.line > 0, "a Python frame has a line");
  reader.environment();
  if (!stack.empty()) PythonObjects{memory, *layout}.value_at(stack[0], "self.a");
  return !stack.empty();
} catch (const Unreadable&) {
  return false;
}

}  // namespace gpuwhy::fuzz

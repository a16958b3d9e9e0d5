#include "fuzz/promise.hpp"
#include "fuzz/targets.hpp"
#include "run/memory/tensor_search.hpp"
#include "run/memory/torch_tensor.hpp"
#include "run/stacks/module_reader.hpp"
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
  // No input is likely to spell the name of PyTorch's function.
  const auto call = std::make_shared<const PythonCode>(PythonCode{
      .file = "torch/nn/modules/module.py", .name = "_wrapped_call_impl", .lines{0, "", 1}});
  PythonStack calls = stack;
  for (PythonFrame& frame : calls) frame.code = call;
  ModuleReader{memory, *layout}.add_frames(calls, 0);
  promise(calls.size() <= 2 * stack.size(), "a call has at most one module");
  count_tensors(memory, *layout, {&stack, 1}, wire::now() + 20 * millisecond);
  // Nor is one likely to lead to a tensor.
  TorchTensorReader{memory}.from_python(threads[0].address);
  return !stack.empty();
} catch (const Unreadable&) {
  return false;
}

}  // namespace gpuwhy::fuzz

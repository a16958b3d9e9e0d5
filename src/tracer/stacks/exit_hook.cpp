#include "tracer/stacks/exit_hook.hpp"

#include "tracer/guest.hpp"
#include "vendor/cpython.hpp"

namespace gpuwhy {
namespace {

/// Leaves these texts in `told`, which run/memory/allocator_texts.cpp reads:
/// - "error", its message, the layer and their number, and each frame's file, function and line;
/// - or "peaks", and for each GPU the most bytes in use and reserved.
constexpr const char* exit_script = R"(
import sys

def shortage():
    error = getattr(sys, "last_value", None)
    for _ in range(4):
        kinds = ("OutOfMemoryError", "RuntimeError", "XlaRuntimeError", "JaxRuntimeError")
        if type(error).__name__ in kinds and "memory" in str(error)[:2000].lower():
            return error
        error = getattr(error, "__cause__", None)

def layer_of(frames):
    torch = sys.modules["torch"]
    calls = [frame.f_locals for frame in frames if frame.f_code.co_name == "_call_impl"]
    lists = (torch.nn.ModuleList, torch.nn.Sequential)
    for call in calls:
        for layers in calls[0]["self"].modules():
            places = [at for at, layer in enumerate(layers._modules.values()) if layer is call["self"]]
            inputs = [*call["args"], *call["kwargs"].values()]
            if isinstance(layers, lists) and len(places) == 1:
                keeps = any(isinstance(x, torch.Tensor) and x.requires_grad for x in inputs)
                return [places[0] + 1, len(layers)] if keeps else [0, 0]
    return [0, 0]

def error_texts(error):
    frames, texts, at = [], [], error.__traceback__
    while at and len(frames) < 200:
        frames.append(at.tb_frame)
        texts += [at.tb_frame.f_code.co_filename, at.tb_frame.f_code.co_name, at.tb_lineno]
        at = at.tb_next
    # Checkpointing runs layers again in the backward pass.
    is_forward = "backward" not in texts
    try:
        layer = layer_of(frames) if is_forward else [0, 0]
    except Exception:
        layer = [0, 0]
    return ["error", str(error)[:2000], *layer, *texts]

def peak_texts():
    torch, texts = sys.modules["torch"], ["peaks"]
    for gpu in range(len(torch.cuda.default_generators) if torch.cuda._initialized else 0):
        stats = torch._C._cuda_memoryStats(gpu)
        texts += [stats[kind]["all"]["peak"] for kind in ("allocated_bytes", "reserved_bytes")]
    return texts

error = shortage()
texts = error_texts(error) if error else peak_texts()
told = "".join(str(text).replace("\0", "") + "\0" for text in texts).encode(errors="replace")
del error
)";

struct ExitHook {
  Channel& channel;
  const PythonLink& link;
  pid_t owner = ::getpid();
  CPythonCalls python;
};
const ExitHook* exit_hook = nullptr;

PyObject* on_python_exit(PyObject* /*self*/, PyObject* /*arguments*/) {
  const CPythonCalls& python = exit_hook->python;
  PyObject* names = python.new_dict();
  // A thread that is stuck in CUDA may hold PyTorch's lock.
  if (names == nullptr || ::getpid() != exit_hook->owner || exit_hook->link.is_in_call())
    return names;
  PyObject* code = python.compile(exit_script, wire::exit_script_file, Py_file_input, nullptr, -1);
  if (code != nullptr && python.set_item(names, "__builtins__", python.builtins()) == 0)
    python.release(python.run(code, names, names));
  python.release(code);
  python.clear_error();
  char* text = nullptr;
  Py_ssize_t size = 0;
  if (PyObject* told = python.item(names, "told"); told != nullptr &&
                                                   python.bytes(told, &text, &size) == 0 &&
                                                   std::size_t(size) <= wire::max_payload) {
    shielded([&] { exit_hook->channel.send(wire::Type::allocators, {text, std::size_t(size)}); });
  }
  python.clear_error();
  return names;
}

int register_exit_hook(void* /*argument*/) {
  static PyMethodDef method{"gpuwhy", on_python_exit, METH_NOARGS, nullptr};
  const CPythonCalls& python = exit_hook->python;
  PyObject* function = python.new_function(&method, nullptr, nullptr, nullptr);
  PyObject* module = function != nullptr ? python.import("atexit") : nullptr;
  PyObject* add = module != nullptr ? python.attribute(module, "register") : nullptr;
  PyObject* result = add != nullptr ? python.call(add, function, nullptr) : nullptr;
  python.clear_error();
  for (PyObject* each : {result, add, module, function}) python.release(each);
  return 0;
}

}  // namespace

void ask_allocators_at_exit(Channel& channel, const PythonLink& python) {
  if (!python.is_sampled()) return;
  exit_hook = new ExitHook{channel, python};
  exit_hook->python.add_pending_call(register_exit_hook, nullptr);
}

}  // namespace gpuwhy

#include "run/stacks/native_frames.hpp"

#include <algorithm>
#include <cctype>

#include "run/demangle.hpp"
#include "run/wire_reading.hpp"
#include "support/text.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

bool is_installed_binary(const std::filesystem::path& binary) {
  return starts_with_any(binary.filename().string(),
                         {"libcuda", "libcupti", "libcublas", "libcudnn", "libcufft", "libcurand",
                          "libcusolver", "libcusparse", "libnccl", "libnv", "libgpuwhy", "libc.",
                          "libc-", "libstdc++", "libpthread", "libgomp", "libpython"}) ||
         starts_with_any(binary.string(), {"/usr/lib", "/lib"}) ||
         contains(binary.string(), "-packages/");
}

/// CUDA's runtime and header-only libraries are compiled into the user's own binary.
bool is_library_function(const std::string& mangled) {
  const std::string name = demangled(mangled);
  const bool is_api = name.size() > 4 && name.starts_with("cuda") && std::isupper(name[4]) != 0;
  return is_api || contains(name, "cudaError cuda") || contains(name, "__device_stub_") ||
         starts_with_any(name, {"libcudart_static_", "__cuda", "__nv", "_start"}) ||
         starts_with_any(mangled, {"_ZSt", "_ZNSt", "_ZNKSt", "_ZN6thrust", "_ZNK6thrust",
                                   "_ZN3cub", "_ZN4cuda", "_ZN6cudart"});
}

bool is_installed_source(std::string_view file) {
  return starts_with_any(file, {"/usr/include/", "/usr/lib", "/usr/local/cuda"}) ||
         contains(file, "/include/c++/") || contains(file, "-packages/") ||
         contains(file, "-linux/include/") || file.ends_with(".stub.c");
}

}  // namespace

void NativeFrames::receive_binaries(std::string_view payload) {
  for (std::string& name : wire::texts_in(payload)) binaries_.push_back(std::move(name));
}

void NativeFrames::receive_frames(std::string_view payload) {
  for (const wire::Frame& frame : wire::records_in<wire::Frame>(payload)) {
    wire::require(frame.binary < binaries_.size(), "an unknown name");
    stacks_.push_back(resolve(binaries_[frame.binary], frame.address, stack_of(frame.caller)));
  }
}

StackId NativeFrames::stack_of(StackId sent) const {
  wire::require(sent < stacks_.size(), "an unknown stack");
  return stacks_[sent];
}

StackId NativeFrames::resolve(const std::string& binary, std::uint64_t address, StackId caller) {
  StackFrame frame{caller, writer_.intern(binary)};
  if (binary.empty() || is_installed_binary(binary)) return writer_.intern(frame);
  const DebugInfo& info = debug_info_.try_emplace(binary, sources_.located(binary)).first->second;
  const std::string function{info.function_at(address)};
  frame.function = writer_.intern(demangled(function));
  frame.users_own =
      !function.empty() && !is_library_function(function) && !info.launches_its_kernel(function);
  const StackId id = writer_.intern(frame);
  // The user's code may also have been inlined into a library's template, as a lambda is.
  return id != 0 ? add_lines(info, address, id) : 0;
}

StackId NativeFrames::add_lines(const DebugInfo& info, std::uint64_t address, StackId function) {
  StackId id = function;
  const std::vector<SourceLine> lines = info.lines_at(address);
  for (std::size_t i = lines.size(); i-- > 0;) {
    const SourceLine& at = lines[i];
    // nvcc gives a kernel's host function the line of the kernel's body.
    const bool calls_stub = i > 0 && contains(lines[i - 1].function, "__device_stub_");
    if (calls_stub || at.line == 0 || at.function.empty() || is_installed_source(at.file) ||
        is_library_function(at.function) || info.launches_its_kernel(at.function)) {
      continue;
    }
    id = writer_.intern(StackFrame{id, writer_.intern(shown_path(at.file)),
                                   writer_.intern(demangled(at.function)),
                                   writer_.intern(sources_.line(at.file, at.line)), at.line, true});
  }
  return id;
}

}  // namespace gpuwhy

#include "run/frame_resolver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "run/demangle.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t max_source_bytes = 2 << 20;
constexpr std::size_t max_open_sources = 32;
constexpr std::size_t max_line_columns = 200;

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::any_of(starts.begin(), starts.end(),
                     [&](std::string_view start) { return text.starts_with(start); });
}

/// Outside installed packages, the standard library, and the caches of compilers.
bool is_users_python(std::string_view file) {
  const auto has = [&](std::string_view part) { return contains(file, part); };
  constexpr std::string_view elsewhere[] = {"/site-packages/", "/dist-packages/", "/lib/python3",
                                            "/lib64/python3",  "/torchinductor",  "/.triton/"};
  return !file.empty() && file.front() != '<' &&
         std::none_of(std::begin(elsewhere), std::end(elsewhere), has);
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
bool is_library_function(std::string_view mangled, std::string_view name) {
  const bool is_api = name.size() > 4 && name.starts_with("cuda") && std::isupper(name[4]) != 0;
  return is_api || contains(name, "cudaError cuda") || contains(name, "__device_stub_") ||
         starts_with_any(name, {"libcudart_static_", "__cuda", "__nv", "_start"}) ||
         starts_with_any(mangled, {"_ZSt", "_ZNSt", "_ZNKSt", "_ZN6thrust", "_ZNK6thrust",
                                   "_ZN3cub", "_ZN4cuda", "_ZN6cudart"});
}

/// "train.py" for a file under the folder in which the user ran gpuwhy.
std::string shown_path(const std::filesystem::path& file) {
  std::error_code unknown;
  const auto relative = file.lexically_relative(std::filesystem::current_path(unknown));
  return relative.empty() || *relative.begin() == ".." ? file : relative;
}

}  // namespace

std::filesystem::path FrameResolver::located(const std::string& file) const {
  std::error_code gone;
  auto folder = std::filesystem::read_symlink(fmt::format("/proc/{}/cwd", pid_), gone);
  if (gone) folder = std::filesystem::current_path(gone);
  return (folder / file).lexically_normal();
}

std::string FrameResolver::source_line(const std::string& file, std::uint64_t line) {
  if (!sources_.contains(file)) {
    if (sources_.size() == max_open_sources) sources_.clear();
    std::error_code absent;
    const bool is_file = std::filesystem::is_regular_file(file, absent);
    sources_[file] = is_file ? read_file(file, max_source_bytes).value_or("") : "";
  }
  std::string_view text = sources_[file];
  for (; line > 1; --line) {
    const std::size_t end = text.find('\n');
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + 1);
  }
  return shorten(printable(trim(text.substr(0, text.find('\n')))), max_line_columns);
}

ResolvedFrame FrameResolver::python_frame(const std::string& file, const std::string& function,
                                          std::uint64_t line, bool is_outermost) {
  // Deeper down, these names stand for code that a library generated.
  if (file == "<string>" || file == "<stdin>") return {file, function, "", is_outermost};
  if (!is_users_python(file)) return {file, function};
  const std::filesystem::path path = located(file);
  return {shown_path(path), function, source_line(path, line), true};
}

ResolvedFrame FrameResolver::native_frame(const std::string& binary, std::uint64_t address) {
  if (binary.empty() || is_installed_binary(binary)) return {binary};
  const ElfSymbols& symbols = binaries_.try_emplace(binary, located(binary)).first->second;
  const std::string_view mangled = symbols.function_at(address);
  const std::string name = demangled(std::string{mangled});
  const bool is_own = !mangled.empty() && !is_library_function(mangled, name) &&
                      !symbols.launches_its_kernel(mangled);
  return {binary, name, "", is_own};
}

}  // namespace gpuwhy

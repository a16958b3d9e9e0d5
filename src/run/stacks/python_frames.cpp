#include "run/stacks/python_frames.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "run/stacks/setting_line.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t max_python_frames = 1 << 18;
/// Each layer and expert has stacks of its own. They must leave room for later lines.
constexpr std::size_t max_frames_with_modules = max_python_frames / 2;
constexpr std::size_t max_searched_files = 32;

/// Outside installed packages, the standard library, and the caches of compilers.
bool is_users_python(std::string_view file) {
  const auto has = [&](std::string_view part) { return contains(file, part); };
  constexpr std::string_view elsewhere[] = {
      "/site-packages/",       "/dist-packages/", "/lib/python3",
      "/lib64/python3",        "/torchinductor",  "/.triton/",
      "/torch_compile_cache/", "/.cache/vllm/",   "/unsloth_compiled_cache/"};
  return !file.empty() && file.front() != '<' &&
         std::none_of(std::begin(elsewhere), std::end(elsewhere), has);
}

/// Inductor names a module by "c" and 51 digits of a hash, in a folder named by the first two.
bool is_inductor_module(const std::filesystem::path& file) {
  const std::string key = file.stem();
  return key.size() == 52 && key.front() == 'c' &&
         file.parent_path().filename() == key.substr(1, 2);
}

bool lies_in(const std::filesystem::path& file, const std::filesystem::path& folder) {
  const std::filesystem::path relative = file.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

}  // namespace

void PythonFrames::add_cache_folder(const std::string& folder) {
  std::error_code absent;
  const std::filesystem::path named = sources_.located(folder);
  for (const auto& path : {named, std::filesystem::weakly_canonical(named, absent)}) {
    // One such as "." or /tmp may hold the user's code too.
    if (!path.empty() && !lies_in(sources_.located("."), path)) cache_folders_.push_back(path);
  }
}

bool PythonFrames::is_in_cache(const std::filesystem::path& file) const {
  return is_inductor_module(file) ||
         std::ranges::any_of(cache_folders_, [&](const auto& each) { return lies_in(file, each); });
}

StackFrame PythonFrames::resolve(const PythonFrame& frame, StackId caller) {
  const PythonCode& code = *frame.code;
  StackFrame resolved{.caller = caller,
                      .function = writer_.intern(code.name),
                      .line = frame.line,
                      .generator = code.is_generator,
                      .scope = writer_.intern(code.scope)};
  const bool is_outermost = caller == 0;
  if (!code.is_module && is_users_python(code.file)) {
    const std::filesystem::path path = sources_.located(code.file);
    if (is_outermost) {
      std::erase_if(cache_folders_, [&](const auto& folder) { return lies_in(path, folder); });
    }
    if (is_outermost || !is_in_cache(path)) {
      resolved.file = writer_.intern(shown_path(path));
      resolved.source = writer_.intern(sources_.line(path, frame.line));
      resolved.users_own = true;
      if (users_files_.size() < max_searched_files) users_files_.insert(path);
      return resolved;
    }
  }
  resolved.file = writer_.intern(code.file);
  // Deeper down, these names stand for code that a library generated.
  resolved.users_own = is_outermost && (code.file == "<string>" || code.file == "<stdin>");
  return resolved;
}

std::string PythonFrames::line_that_sets(std::string_view name, std::string_view value) {
  std::vector<std::string> literals;
  std::vector<std::string> expressions;
  for (const std::filesystem::path& file : users_files_) {
    for (const Assignment& each : assignments_of(sources_.text(file), name, value)) {
      (each.is_literal ? literals : expressions)
          .push_back(fmt::format("{}:{}", shown_path(file), each.line));
    }
  }
  const std::vector<std::string>& found = literals.empty() ? expressions : literals;
  return found.size() == 1 ? found[0] : "";
}

StackId PythonFrames::intern(const PythonStack& stack) {
  const StackId id = intern(stack, true);
  return id != 0 ? id : intern(stack, false);
}

StackId PythonFrames::intern(const PythonStack& stack, bool with_modules) {
  const std::size_t most = with_modules ? max_frames_with_modules : max_python_frames;
  StackId id = 0;
  for (const PythonFrame& frame : stack | std::views::reverse) {
    if (frame.code->is_module && !with_modules) continue;
    const std::tuple key{id, frame.code->hash, frame.line};
    auto known = ids_.find(key);
    if (known == ids_.end()) {
      // The outer part of a stack would blame the wrong line.
      if (ids_.size() >= most) return 0;
      known = ids_.emplace(key, writer_.intern(resolve(frame, id))).first;
    }
    id = known->second;
    if (id == 0) break;
  }
  return id;
}

}  // namespace gpuwhy

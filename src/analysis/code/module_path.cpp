#include "analysis/code/module_path.hpp"

#include <optional>
#include <ranges>

#include "model/frameworks/framework.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Where the number begins in "12" or "encoder_layer_12". That of "conv2" is part of the name.
std::optional<std::size_t> number_in(std::string_view part) {
  const std::size_t start = part.rfind('_') + 1;
  return is_number(part.substr(start)) ? std::optional{start} : std::nullopt;
}

/// Whether the innermost module is one of PyTorch's own that has no parts.
bool is_in_simple_layer(StackId stack, const Catalog& catalog) {
  for (; stack != 0; stack = catalog.stacks[stack].caller) {
    const StackFrame& frame = catalog.stacks[stack];
    const std::string& file = catalog.names[frame.file];
    if (file == module_frame_file) return true;
    if (frame.line != 0 &&
        (!FrameRule{"/torch/"}.matches(file, "") || file.ends_with("/transformer.py")))
      break;
  }
  return false;
}

}  // namespace

std::string with_stars(std::string_view path) {
  std::string starred;
  for (const auto each : std::views::split(path, '.')) {
    const std::string_view part{each.begin(), each.end()};
    const std::optional<std::size_t> number = number_in(part);
    starred.append(starred.empty() ? "" : ".").append(part.substr(0, number.value_or(part.size())));
    if (number) starred += '*';
  }
  return starred;
}

std::string module_name(const StackFrame& frame, const Catalog& catalog) {
  const std::string_view name = catalog.names[frame.function];
  if (frame.scope == 0) {
    // PyTorch's profiler numbers the instances of a class.
    const std::size_t number = number_in(name).value_or(0);
    return std::string{number > 0 ? name.substr(0, number - 1) : name};
  }
  return with_stars(name);
}

std::string module_path(StackId stack, const Catalog& catalog) {
  std::vector<const StackFrame*> frames;
  for (StackId at = stack; at != 0; at = catalog.stacks[at].caller) {
    if (catalog.names[catalog.stacks[at].file] == module_frame_file)
      frames.push_back(&catalog.stacks[at]);
  }
  // The outermost has only its class for a name.
  if (frames.size() > 1 && frames.back()->scope != 0) frames.pop_back();
  std::string path;
  for (const StackFrame* frame : frames | std::views::reverse) {
    const std::string& name = catalog.names[frame->function];
    // Numbered simple layers, unlike numbered blocks, are seldom alike.
    const bool keeps_number = frame == frames[0] && frame->scope != 0 && !contains(name, ".") &&
                              is_in_simple_layer(stack, catalog);
    if (!path.empty()) path += frame->scope != 0 ? '.' : '/';
    path += keeps_number ? name : module_name(*frame, catalog);
  }
  return path;
}

}  // namespace gpuwhy

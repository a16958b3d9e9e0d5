#include "analysis/host/inside.hpp"

#include <fmt/format.h>

#include "model/frameworks/framework.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

struct InstalledFrame {
  std::string_view package;  ///< Empty for the standard library and generated code.
  std::string_view scope;
  std::string_view function;
  bool dispatches = false;

  /// Decorators, closures and comprehensions have no name that a user would know.
  bool has_name() const {
    return !package.empty() && !function.empty() && !function.starts_with('<') &&
           !contains(scope, "<locals>") && !function.starts_with("wrap") &&
           !function.starts_with("_wrap") && !function.starts_with("decorate") &&
           function != "inner";
  }
  std::string name() const {
    return fmt::format("{}.{}", scope.empty() ? package : scope, function);
  }
};

InstalledFrame installed_frame(const StackFrame& frame, const Catalog& catalog) {
  const std::string_view file = catalog.names[frame.file];
  InstalledFrame found{{}, catalog.names[frame.scope], catalog.names[frame.function]};
  constexpr std::string_view folder = "-packages/";
  // Imported traces give paths from the package's name on.
  const std::size_t at = file.rfind(folder);
  const std::string_view rest =
      at == std::string_view::npos ? file : file.substr(at + folder.size());
  if (contains(rest, "/")) found.package = rest.substr(0, rest.find('/'));
  for (const Framework* framework : all_frameworks()) {
    for (const FrameRule& rule : framework->dispatchers)
      found.dispatches |= rule.matches(file, found.function);
  }
  return found;
}

/// From the user's line inwards, as far as one function holds over half of the line's time.
std::vector<InstalledFrame> dominant_path(const Blame& blame, std::string_view where,
                                          const Catalog& catalog) {
  struct Path {
    double weight;
    std::vector<StackId> frames;  ///< The outermost last.
  };
  std::vector<Path> paths;
  double all = 0;
  for (const auto& [innermost, weight] : std::map{blame.stacks().begin(), blame.stacks().end()}) {
    Path path{weight};
    StackId stack = innermost;
    for (; stack != 0 && !catalog.stacks[stack].users_own; stack = catalog.stacks[stack].caller) {
      if (catalog.stacks[stack].line != 0) path.frames.push_back(stack);
    }
    if (stack != 0 && frame_label(catalog.stacks[stack], catalog) != where) continue;
    all += weight;
    paths.push_back(std::move(path));
  }
  const auto function_of = [&](const Path& path) {
    const StackFrame& frame = catalog.stacks[path.frames.empty() ? 0 : path.frames.back()];
    return std::tuple{frame.file, frame.scope, frame.function};
  };
  std::vector<InstalledFrame> dominant;
  while (true) {
    std::map<std::tuple<NameId, NameId, NameId>, double> weights;
    for (const Path& path : paths) weights[function_of(path)] += path.weight;
    std::erase_if(paths, [&](const Path& path) {
      return path.frames.empty() || 2 * weights[function_of(path)] <= all;
    });
    if (paths.empty()) return dominant;
    dominant.push_back(installed_frame(catalog.stacks[paths[0].frames.back()], catalog));
    for (Path& path : paths) path.frames.pop_back();
  }
}

}  // namespace

std::string inside_of(const Blame& blame, std::string_view where, const Catalog& catalog) {
  const std::vector<InstalledFrame> path = dominant_path(blame, where, catalog);
  const InstalledFrame* first = nullptr;
  const InstalledFrame* callee = nullptr;
  const InstalledFrame* last = nullptr;
  bool was_dispatched = false;
  bool follows_dispatcher = false;
  for (const InstalledFrame& frame : path) {
    follows_dispatcher |= frame.dispatches;
    if (frame.dispatches || !frame.has_name()) continue;
    if (first == nullptr || follows_dispatcher) {
      was_dispatched = std::exchange(follows_dispatcher, false);
      first = &frame;
      callee = nullptr;
    } else if (frame.package != last->package) {
      callee = frame.package != first->package ? &frame : nullptr;
    }
    last = &frame;
  }
  if (first == nullptr) {
    // The time is in the framework's own loop.
    if (path.size() < 2 || !path.back().has_name()) return {};
    first = &path.back();
  } else if (!was_dispatched && callee == nullptr) {
    // The user's line names the first itself.
    if (last == first) return {};
    callee = last;
  }
  // Without its class, such a method could be any of the package's.
  const bool is_anyones = first->function == "forward" || first->function.starts_with("__");
  if (is_anyones && first->scope.empty() && callee == nullptr) return {};
  return printable(fmt::format("{}: {}{}", first->package,
                               first->scope.empty() ? std::string{first->function} : first->name(),
                               callee != nullptr ? " → " + callee->name() : ""));
}

}  // namespace gpuwhy

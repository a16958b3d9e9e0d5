#pragma once

#include <span>
#include <string_view>

// What gpuwhy knows of a framework is one table, in a file of this folder. docs/frameworks.md says
// how to extend it.
namespace gpuwhy {

/// A file's path without the folders of its environment, which may have any name.
inline std::string_view installed_path(std::string_view file) {
  for (const std::string_view mark : {"-packages/", "/python3"}) {
    if (const std::size_t at = file.rfind(mark); at != std::string_view::npos)
      return file.substr(at);
  }
  return file;
}

/// Frames of installed code, by a part of their file's path and, if given, by their function.
struct FrameRule {
  std::string_view path;
  std::string_view function = {};

  bool operator==(const FrameRule&) const = default;
  bool matches(std::string_view file, std::string_view name) const {
    if (!function.empty() && name != function) return false;
    // Imported traces give paths from the package's name on.
    return installed_path(file).find(path) != std::string_view::npos ||
           file.starts_with(path.substr(1));
  }
};

/// A setting that is recorded. No other value is ever read from a job.
struct SettingRule {
  std::string_view name;   ///< As the user writes it. Unique among all frameworks.
  FrameRule frame;         ///< While this runs,
  std::string_view value;  ///< a local variable and its attributes lead to it.
};

/// A test of a setting's value.
struct Condition {
  std::string_view setting = {};
  /// Each value between bars, as in "|1|2|", or all but those after a "!". Empty for any value
  /// that was read, and "|?|" for a setting that was not.
  std::string_view values = {};
};

/// One sentence of a finding's fix.
struct AdviceRule {
  std::string_view finding;
  /// May hold {value}, the setting's; for input-stall {workers}; and for a setting that spaces
  /// stalls {to_period}, which is " to 500" or nothing.
  std::string_view text;
  Condition about = {};
  Condition only_if = {};
  FrameRule at = {};          ///< If set, the innermost frame of most of the time.
  FrameRule under = {};       ///< If set, any frame of most of the time.
  bool needs_memory = false;  ///< Left out where the GPU's is short.
};

struct Framework {
  /// It drives the code on stacks that have this frame.
  FrameRule frame;
  /// If set, so does it all code of a job that has a kernel or a file with this in its name.
  std::string_view sign = {};
  /// Frames that only pass control on, to a callback, a layer, a transform or the next step.
  std::span<const FrameRule> dispatchers = {};
  std::span<const FrameRule> saves = {};  ///< Those that write a checkpoint.
  std::span<const SettingRule> settings = {};
  std::span<const AdviceRule> advice = {};
  std::span<const FrameRule> logs = {};
  std::span<const FrameRule> evaluates = {};
  std::string_view accumulation = {};  ///< The setting that gives the micro-batches in a step.
};

/// Those that build on another come before it.
std::span<const Framework* const> all_frameworks();

}  // namespace gpuwhy

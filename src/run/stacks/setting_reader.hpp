#pragma once

#include <map>

#include "model/frameworks/framework.hpp"
#include "run/stacks/python_objects.hpp"

namespace gpuwhy {

struct SeenSetting {
  Nanos start = 0;
  std::string_view name;
  std::string value;
  std::size_t frame = 0;  ///< The position in the stack of the frame that it was read from.
};

/// Reads the settings that the frameworks' tables list, from the frames of sampled stacks.
class SettingReader {
 public:
  SettingReader(const Memory& memory, const CPythonLayout& layout) : objects_{memory, layout} {}

  /// Those that are new, or have changed. `stack` has only just been read.
  std::vector<SeenSetting> read(const PythonStack& stack, Nanos now);

 private:
  struct Reading {
    Nanos due = 0;
    std::optional<std::string> last;
    std::optional<std::string> reported;
    int reports = 0;
  };

  const std::vector<const SettingRule*>& rules_of(const PythonCode& code);
  bool update(Reading& reading, const PythonFrame& frame, const SettingRule& rule, Nanos now);

  PythonObjects objects_;
  std::unordered_map<std::size_t, std::vector<const SettingRule*>> rules_;  ///< By code's hash.
  /// By the rule, and a hash of the lines that lead to its frame.
  std::map<std::pair<const SettingRule*, std::size_t>, Reading> readings_;
};

}  // namespace gpuwhy

#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>

#include "model/catalog.hpp"

namespace gpuwhy::recording {

/// Gives each distinct name and stack frame the next id, within the format's limits.
class Interner {
 public:
  static constexpr std::string_view surplus_name = "(too many names)";

  /// A long name is cut. Beyond the limits, every new name becomes `surplus_name`.
  NameId intern(std::string_view name);

  /// Beyond the limit, every new frame becomes the empty stack.
  StackId intern(const StackFrame& frame);

  const std::deque<std::string>& names() const { return names_; }
  const std::deque<StackFrame>& stacks() const { return stacks_; }

  /// What the limits have cost so far.
  const std::vector<Note>& notes() const { return notes_; }

 private:
  using FrameKey = std::tuple<StackId, NameId, NameId, NameId, std::uint32_t, bool, bool, NameId>;

  NameId add_name(std::string_view name);

  std::deque<std::string> names_{""};
  std::unordered_map<std::string_view, NameId> name_ids_{{"", 0}};
  std::size_t name_bytes_ = 0;
  NameId surplus_ = 0;
  std::deque<StackFrame> stacks_{StackFrame{}};
  std::map<FrameKey, StackId> stack_ids_{{FrameKey{}, 0}};
  bool stacks_full_ = false;
  std::vector<Note> notes_;
};

}  // namespace gpuwhy::recording

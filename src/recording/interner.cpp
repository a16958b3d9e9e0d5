#include "recording/interner.hpp"

#include "recording/format.hpp"

namespace gpuwhy::recording {

NameId Interner::intern(std::string_view name) {
  name = name.substr(0, max_text_bytes);
  if (const auto found = name_ids_.find(name); found != name_ids_.end()) return found->second;
  if (surplus_ != 0) return surplus_;
  if (names_.size() + 1 < max_names &&
      name_bytes_ + name.size() + surplus_name.size() <= max_name_bytes) {
    return add_name(name);
  }
  notes_.push_back({"too-many-names",
                    "There were too many distinct names, so the later ones are merged as \"(too "
                    "many names)\". Keep counters and ids out of the names of ranges."});
  return surplus_ = add_name(surplus_name);
}

NameId Interner::add_name(std::string_view name) {
  const auto id = static_cast<NameId>(names_.size());
  name_ids_.emplace(names_.emplace_back(name), id);
  name_bytes_ += name.size();
  return id;
}

StackId Interner::intern(const StackFrame& frame) {
  const FrameKey key{frame.caller, frame.file,      frame.function,  frame.source,
                     frame.line,   frame.users_own, frame.generator, frame.scope};
  if (const auto found = stack_ids_.find(key); found != stack_ids_.end()) return found->second;
  if (stacks_.size() < max_stacks) {
    stacks_.push_back(frame);
    return stack_ids_[key] = static_cast<StackId>(stacks_.size() - 1);
  }
  if (!stacks_full_) {
    notes_.push_back({"too-many-stacks",
                      "There were too many distinct stacks, so the later ones name no line."});
  }
  stacks_full_ = true;
  return 0;
}

}  // namespace gpuwhy::recording

#pragma once

#include <map>
#include <tuple>

#include "model/catalog.hpp"

namespace gpuwhy {

/// The stacks and names that the profiles of a job's files refer to, each held once.
class StackTable {
 public:
  const Catalog& catalog() const { return all_; }

  NameId name(NameId id, const Catalog& file) {
    const auto [known, is_new] = names_.try_emplace(file.names[id], all_.names.size());
    if (is_new) all_.names.push_back(known->first);
    return known->second;
  }

  StackId stack(StackId id, const Catalog& file) {
    std::vector<StackFrame> frames;
    for (; id != 0; id = file.stacks[id].caller) frames.push_back(file.stacks[id]);
    for (; !frames.empty(); frames.pop_back()) {
      StackFrame& frame = frames.back();
      frame.caller = id;
      for (NameId* text : {&frame.file, &frame.function, &frame.source, &frame.scope})
        *text = name(*text, file);
      const auto [known, is_new] = stacks_.try_emplace(
          {frame.caller, frame.file, frame.function, frame.line}, all_.stacks.size());
      if (is_new) all_.stacks.push_back(frame);
      id = known->second;
    }
    return id;
  }

 private:
  Catalog all_;
  std::map<std::string, NameId> names_{{"", 0}};
  std::map<std::tuple<StackId, NameId, NameId, std::uint32_t>, StackId> stacks_;
};

}  // namespace gpuwhy

#pragma once

#include <unordered_map>

#include "run/stacks/python_objects.hpp"

namespace gpuwhy {

/// Names the PyTorch modules whose calls are on a stack.
class ModuleReader {
 public:
  ModuleReader(const Memory& memory, const CPythonLayout& layout) : objects_{memory, layout} {}

  /// Adds a frame around each module's call. `stack` has only just been read.
  void add_frames(PythonStack& stack, Nanos now);

 private:
  /// From a module down to a descendant: a position in the `_modules` of each on the way.
  using Route = std::vector<std::uint32_t>;

  /// What the last search below a module found. It is only a hint: modules are replaced, and new
  /// ones take the addresses of freed ones.
  struct Descendants {
    std::unordered_map<Address, Route> routes;
    Nanos trusted_until = 0;  ///< Until then, a module that is not listed is not searched for.
  };

  std::optional<PythonFrame> frame_for(Address module, Address caller, Nanos now);
  std::string name_within(Address caller, Address module, Nanos now);
  std::string follow(const Descendants& known, Address caller, Address module) const;
  void search(Descendants& known, Address caller, Address module, Nanos now);
  std::vector<PythonObjects::Item> children(Address module, std::size_t first,
                                            std::size_t most) const;

  PythonObjects objects_;
  std::unordered_map<Address, Descendants> descendants_;
  std::size_t remembered_ = 0;
  Nanos period_end_ = 0;
  std::size_t opened_in_period_ = 0;
};

}  // namespace gpuwhy

#pragma once

#include <span>

#include "model/held_tensors.hpp"
#include "run/stacks/python_code.hpp"

namespace gpuwhy {

/// A row whose `gpu` is CUDA's ordinal, and its variable's name.
struct CountedTensors {
  HeldTensors row;
  std::string name;
};

/// The tensors that the variables of these stacks lead to, through attributes and containers: for
/// each GPU its roles and its largest variables. The process may be running. What is not reached
/// by `deadline`, on the wire's clock, is left out.
std::vector<CountedTensors> count_tensors(const Memory& memory, const CPythonLayout& layout,
                                          std::span<const PythonStack> stacks, Nanos deadline);

}  // namespace gpuwhy

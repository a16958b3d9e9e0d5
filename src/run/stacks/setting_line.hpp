#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace gpuwhy {

struct Assignment {
  std::size_t line = 0;
  bool is_literal = false;  ///< Otherwise it is an expression, which may have any value.
};

/// The places in Python source that may give `name` this value: as a keyword argument, an
/// attribute, a variable or a dictionary's key.
std::vector<Assignment> assignments_of(std::string_view source, std::string_view name,
                                       std::string_view value);

}  // namespace gpuwhy

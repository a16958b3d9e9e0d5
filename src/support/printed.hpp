#pragma once

#include <sstream>
#include <string>

namespace gpuwhy {

/// What `<<` writes for `value`.
template <class Value>
std::string printed(const Value& value) {
  std::ostringstream stream;
  stream << value;
  return stream.str();
}

}  // namespace gpuwhy

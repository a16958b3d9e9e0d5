#pragma once

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <string>

namespace gpuwhy {

inline std::string demangled(const std::string& name) {
  // The demangler would also take a plain name such as "f" for a type.
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> text{
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), &std::free};
  return text ? text.get() : name;
}

}  // namespace gpuwhy

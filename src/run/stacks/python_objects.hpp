#pragma once

#include <optional>

#include "run/stacks/python_code.hpp"

namespace gpuwhy {

/// Reads plain values out of a Python process. Every function throws Unreadable.
class PythonObjects {
 public:
  PythonObjects(const Memory& memory, const CPythonLayout& layout)
      : layout_{layout}, pages_{memory} {}

  /// The value at a path such as "self.args.bf16", as `str` would give it. Nothing if a part is
  /// not an instance's own attribute, or the value is no number, None, boolean or short text.
  std::optional<std::string> value_at(const PythonFrame& frame, std::string_view path);

 private:
  Address local(const PythonFrame& frame, std::string_view name) const;
  Address attribute(Address object, std::string_view name) const;
  Address look_up(Address keys, Address values, std::string_view name) const;
  std::optional<std::string> plain_value(Address object) const;
  std::optional<std::int64_t> integer(Address object) const;
  std::string type_name(Address object) const;
  bool is_text(Address object, std::string_view text) const;

  const CPythonLayout& layout_;
  PageCache pages_;
};

}  // namespace gpuwhy

#pragma once

#include <unordered_map>

#include "run/stacks/python_objects.hpp"

namespace gpuwhy {

/// What a search for tensors does with a Python object.
enum class ObjectKind : std::uint8_t {
  plain,  ///< Holds nothing that is followed: numbers, text, functions, classes, modules.
  list,
  tuple,
  deque,
  dict,
  instance,
  optimizer,
  tensor,
  parameter
};

/// Tells objects apart by their classes, and lists what containers hold. Throws Unreadable.
class PythonClasses {
 public:
  PythonClasses(const Memory& memory, const CPythonLayout& layout)
      : layout_{layout}, pages_{memory} {}

  ObjectKind kind_of(Address object);

  /// Of a list, a tuple or a deque.
  std::vector<Address> elements(Address object, ObjectKind kind) const;

 private:
  ObjectKind kind_of_class(Address type) const;
  bool is_named(Address type, std::string_view name) const;
  std::vector<Address> words(Address first, std::size_t count) const;

  const CPythonLayout& layout_;
  PageCache pages_;
  std::unordered_map<Address, ObjectKind> kinds_;
};

}  // namespace gpuwhy

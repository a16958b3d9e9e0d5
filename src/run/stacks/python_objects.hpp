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

  /// An entry of a dictionary. One that was deleted has zeros.
  struct Item {
    Address key = 0;
    Address value = 0;
  };

  /// The functions below see each page as it was when first read after this call.
  void look_anew() { pages_.clear(); }

  /// An instance's own, or 0.
  Address attribute(Address object, std::string_view name) const;
  std::string type_name(Address object) const;
  std::string text(Address object) const { return read_text(pages_, layout_, object); }

  /// At most `most` entries from position `first` on. None unless it is a dict or an OrderedDict.
  std::vector<Item> items(Address dict, std::size_t first, std::size_t most) const;

  // Each of these gives at most `most_members`. The first three have names as keys.
  static constexpr std::size_t most_members = 1 << 16;
  std::vector<Item> locals(const PythonFrame& frame) const;
  std::vector<Item> globals(const PythonFrame& frame) const;
  std::vector<Item> attributes(Address object) const;
  /// Of a dict of any class.
  std::vector<Item> entries(Address dict) const;

 private:
  struct Table {
    Address keys = 0;
    Address values = 0;
  };

  struct Entries {
    Address first_key = 0;
    std::size_t stride = 0;
    std::size_t count = 0;
  };

  Address local(const PythonFrame& frame, std::string_view name) const;
  Address local_at(const PythonFrame& frame, std::size_t position) const;
  Table table_of_dict(Address dict) const;
  Table table_of_instance(Address object) const;
  std::vector<Item> items_in(Table table, std::size_t first, std::size_t most) const;
  Entries entries_of(Address keys) const;
  Item item_at(const Entries& entries, Address values, std::size_t position) const;
  Address look_up(Address keys, Address values, std::string_view name) const;
  std::optional<std::string> plain_value(Address object) const;
  std::optional<std::int64_t> integer(Address object) const;
  bool is_text(Address object, std::string_view text) const;

  const CPythonLayout& layout_;
  PageCache pages_;
  /// Where the last name was found. Like objects keep an attribute in like places.
  mutable std::size_t last_position_ = 0;
};

}  // namespace gpuwhy

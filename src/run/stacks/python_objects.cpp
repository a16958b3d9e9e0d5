#include "run/stacks/python_objects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace gpuwhy {
namespace {

constexpr std::size_t max_names_searched = 1024;
/// A setting's value is a word. Anything longer is not the value that its rule expects.
constexpr std::size_t max_value_bytes = 32;
constexpr std::size_t max_type_name_bytes = 128;
/// From Python 3.14, the lowest bits of a local variable are flags.
constexpr Address reference_flags = 3;

}  // namespace

std::string PythonObjects::type_name(Address object) const {
  std::string name;
  Address text = pages_.at(pages_.at(object + layout_.code.type) + layout_.objects.type_name);
  for (char letter = 0;
       name.size() < max_type_name_bytes && (letter = pages_.at<char>(text++)) != 0;) {
    name += letter;
  }
  return name;
}

bool PythonObjects::is_text(Address object, std::string_view text) const {
  return object != 0 && pages_.at(object + layout_.strings.length) == text.size() &&
         type_name(object) == "str" && read_text(pages_, layout_, object) == text;
}

Address PythonObjects::local(const PythonFrame& frame, std::string_view name) const {
  const CPythonLayout::Objects& at = layout_.objects;
  const Address names = pages_.at(frame.code_address + at.local_names);
  const std::size_t count = pages_.at(names + layout_.strings.bytes_size);
  for (std::size_t i = 0; i < std::min(count, max_names_searched); ++i) {
    if (!is_text(pages_.at(names + at.tuple_items + i * sizeof(Address)), name)) continue;
    return local_at(frame, i);
  }
  return 0;
}

Address PythonObjects::local_at(const PythonFrame& frame, std::size_t position) const {
  const CPythonLayout::Objects& at = layout_.objects;
  const Address value =
      pages_.at(frame.address + at.locals + position * sizeof(Address)) & ~reference_flags;
  // A variable that an inner function uses lies in a cell.
  return value != 0 && type_name(value) == "cell" ? pages_.at(value + at.cell_value) : value;
}

/// A dictionary's entries follow its hash table.
PythonObjects::Entries PythonObjects::entries_of(Address keys) const {
  const CPythonLayout::Objects& at = layout_.objects;
  Address entry = keys + at.key_indices;
  bool has_hashes = true;
  if (at.key_kind != 0) {
    entry += Address{1} << (pages_.at<std::uint8_t>(keys + at.key_table_size) & 63);
    has_hashes = pages_.at<std::uint8_t>(keys + at.key_kind) == 0;
  } else {
    const std::uint64_t slots = pages_.at(keys + at.key_table_size);
    entry += slots * std::bit_ceil<unsigned>((std::bit_width(slots) + 7) / 8);
  }
  const std::size_t hash_bytes = has_hashes ? sizeof(Address) : 0;
  return {entry + hash_bytes, hash_bytes + 2 * sizeof(Address), pages_.at(keys + at.key_count)};
}

/// The entries hold the values, unless instances share the keys.
PythonObjects::Item PythonObjects::item_at(const Entries& entries, Address values,
                                           std::size_t position) const {
  const Address key = entries.first_key + position * entries.stride;
  const Address value = values != 0
                            ? values + layout_.objects.first_value + position * sizeof(Address)
                            : key + sizeof(Address);
  return {pages_.at(key), pages_.at(value)};
}

Address PythonObjects::look_up(Address keys, Address values, std::string_view name) const {
  const Entries entries = entries_of(keys);
  const std::size_t count = std::min(entries.count, max_names_searched);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t position = (last_position_ + i) % count;
    if (!is_text(pages_.at(entries.first_key + position * entries.stride), name)) continue;
    last_position_ = position;
    return item_at(entries, values, position).value;
  }
  return 0;
}

std::vector<PythonObjects::Item> PythonObjects::items(Address dict, std::size_t first,
                                                      std::size_t most) const {
  const std::string type = dict != 0 ? type_name(dict) : "";
  if (type != "dict" && type != "collections.OrderedDict") return {};
  return items_in(table_of_dict(dict), first, most);
}

Address PythonObjects::attribute(Address object, std::string_view name) const {
  const Table table = table_of_instance(object);
  return table.keys != 0 ? look_up(table.keys, table.values, name) : 0;
}

PythonObjects::Table PythonObjects::table_of_instance(Address object) const {
  const CPythonLayout::Objects& at = layout_.objects;
  const Address type = pages_.at(object + layout_.code.type);
  const std::uint64_t flags = pages_.at(type + at.type_flags);
  const bool is_managed = (flags & at.managed_dict_flag) != 0;
  const auto offset =
      is_managed ? at.managed_dict : pages_.at<std::int64_t>(type + at.type_dict_offset);
  if (!is_managed && offset <= 0) return {};
  const Address dict = pages_.at(object + offset);
  if (dict != 0 && dict % 2 == 0) return table_of_dict(dict);
  if (!is_managed) return {};
  // An instance has no dictionary until one is asked for. Each release keeps its values elsewhere.
  Address values = 0;
  if (layout_.minor_version == 11) values = pages_.at(object + offset - sizeof(Address));
  if (layout_.minor_version == 12 && dict != 0) values = dict + 1;
  if ((flags & at.inline_values_flag) != 0) values = object + pages_.at(type + at.type_size);
  return values != 0 ? Table{pages_.at(type + at.shared_keys), values} : Table{};
}

/// Only those of one digit, which holds 30 bits.
std::optional<std::int64_t> PythonObjects::integer(Address object) const {
  auto digits = pages_.at<std::int64_t>(object + layout_.strings.bytes_size);
  // From Python 3.12, the count has a sign and a flag below it.
  if (layout_.minor_version >= 12) digits = (digits >> 3) * (1 - (digits & 3));
  if (digits < -1 || digits > 1) return std::nullopt;
  return digits == 0 ? 0 : digits * pages_.at<std::uint32_t>(object + layout_.objects.digits);
}

std::optional<std::string> PythonObjects::plain_value(Address object) const {
  const std::string type = type_name(object);
  if (type == "NoneType") return "None";
  if (type == "float") {
    return fmt::format("{}", pages_.at<double>(object + layout_.objects.float_value));
  }
  if (type == "str" && pages_.at(object + layout_.strings.length) <= max_value_bytes) {
    return read_text(pages_, layout_, object);
  }
  const auto number = type == "int" || type == "bool" ? integer(object) : std::nullopt;
  if (!number) return std::nullopt;
  if (type == "bool") return *number != 0 ? "True" : "False";
  return std::to_string(*number);
}

std::optional<std::string> PythonObjects::value_at(const PythonFrame& frame,
                                                   std::string_view path) {
  look_anew();
  std::size_t dot = path.find('.');
  Address object = local(frame, path.substr(0, dot));
  while (object != 0 && dot != std::string_view::npos) {
    path.remove_prefix(dot + 1);
    dot = path.find('.');
    object = attribute(object, path.substr(0, dot));
  }
  return object != 0 ? plain_value(object) : std::nullopt;
}

}  // namespace gpuwhy

#include "run/memory/python_classes.hpp"

namespace gpuwhy {
namespace {

constexpr std::uint64_t heap_type_flag = 1 << 9;
constexpr int most_base_classes = 32;

/// By the nearest base class that has one of these names.
constexpr std::pair<std::string_view, ObjectKind> class_kinds[]{
    {"torch._C.TensorBase", ObjectKind::tensor},
    {"torch._C._TensorBase", ObjectKind::tensor},
    {"Optimizer", ObjectKind::optimizer},
    {"list", ObjectKind::list},
    {"tuple", ObjectKind::tuple},
    {"dict", ObjectKind::dict},
    {"collections.deque", ObjectKind::deque},
    {"types.SimpleNamespace", ObjectKind::instance},
    {"type", ObjectKind::plain},
    {"module", ObjectKind::plain}};

}  // namespace

bool PythonClasses::is_named(Address type, std::string_view name) const {
  Address text = pages_.at(type + layout_.objects.type_name);
  for (const char letter : name) {
    if (pages_.at<char>(text++) != letter) return false;
  }
  return pages_.at<char>(text) == 0;
}

ObjectKind PythonClasses::kind_of_class(Address type) const {
  const CPythonLayout::Objects& at = layout_.objects;
  const bool is_in_python = (pages_.at(type + at.type_flags) & heap_type_flag) != 0;
  bool is_parameter = false;
  for (int i = 0; type != 0 && i < most_base_classes; ++i, type = pages_.at(type + at.type_base)) {
    is_parameter |= is_named(type, "Parameter");
    for (const auto& [name, kind] : class_kinds) {
      if (!is_named(type, name)) continue;
      return kind == ObjectKind::tensor && is_parameter ? ObjectKind::parameter : kind;
    }
  }
  return is_in_python ? ObjectKind::instance : ObjectKind::plain;
}

ObjectKind PythonClasses::kind_of(Address object) {
  const Address type = pages_.at(object + layout_.code.type);
  const auto known = kinds_.find(type);
  return known != kinds_.end() ? known->second : kinds_[type] = kind_of_class(type);
}

std::vector<Address> PythonClasses::words(Address first, std::size_t count) const {
  std::vector<Address> found(count);
  pages_.copy(first, found.data(), count * sizeof(Address));
  return found;
}

std::vector<Address> PythonClasses::elements(Address object, ObjectKind kind) const {
  const CPythonLayout::Objects& at = layout_.objects;
  const Address size = object + layout_.strings.bytes_size;
  const std::size_t count = std::min<std::size_t>(pages_.at(size), PythonObjects::most_members);
  if (kind == ObjectKind::list) return words(pages_.at(object + at.list_items), count);
  if (kind == ObjectKind::tuple) return words(object + at.tuple_items, count);

  // A deque's size is followed by its first block, its last, and its place in the first. A block
  // has its elements between two links. No header declares these.
  constexpr std::size_t block_length = 64;
  std::vector<Address> found;
  Address block = pages_.at(size + sizeof(Address));
  for (std::size_t first = pages_.at(size + 3 * sizeof(Address)); found.size() < count; first = 0) {
    if (first >= block_length) throw Unreadable{};
    const std::vector<Address> part = words(block + (1 + first) * sizeof(Address),
                                            std::min(block_length - first, count - found.size()));
    found.insert(found.end(), part.begin(), part.end());
    block = pages_.at(block + (1 + block_length) * sizeof(Address));
  }
  return found;
}

}  // namespace gpuwhy

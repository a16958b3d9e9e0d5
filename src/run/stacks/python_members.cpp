// The part of PythonObjects that lists what a frame, an instance or a dictionary holds.

#include "run/stacks/python_objects.hpp"

namespace gpuwhy {

PythonObjects::Table PythonObjects::table_of_dict(Address dict) const {
  const CPythonLayout::Objects& at = layout_.objects;
  return {pages_.at(dict + at.dict_keys), pages_.at(dict + at.dict_values)};
}

std::vector<PythonObjects::Item> PythonObjects::items_in(Table table, std::size_t first,
                                                         std::size_t most) const {
  std::vector<Item> found;
  if (table.keys == 0) return found;
  const Entries entries = entries_of(table.keys);
  for (std::size_t i = first; i < entries.count && found.size() < most; ++i) {
    found.push_back(item_at(entries, table.values, i));
  }
  return found;
}

std::vector<PythonObjects::Item> PythonObjects::locals(const PythonFrame& frame) const {
  const Address names = pages_.at(frame.code_address + layout_.objects.local_names);
  const std::size_t count = pages_.at(names + layout_.strings.bytes_size);
  if (count > most_members) throw Unreadable{};
  std::vector<Item> found;
  found.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    found.push_back(
        {pages_.at(names + layout_.objects.tuple_items + i * sizeof(Address)), local_at(frame, i)});
  }
  return found;
}

std::vector<PythonObjects::Item> PythonObjects::globals(const PythonFrame& frame) const {
  return items(pages_.at(frame.address + layout_.objects.globals), 0, most_members);
}

std::vector<PythonObjects::Item> PythonObjects::attributes(Address object) const {
  return items_in(table_of_instance(object), 0, most_members);
}

std::vector<PythonObjects::Item> PythonObjects::entries(Address dict) const {
  return items_in(table_of_dict(dict), 0, most_members);
}

}  // namespace gpuwhy

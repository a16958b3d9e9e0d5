#include "recording/testlog/extras_reader.hpp"

#include <iterator>
#include <sstream>

#include "gpuwhy/error.hpp"
#include "support/text.hpp"

namespace gpuwhy::testlog {

bool ExtrasReader::has(std::string_view name) const {
  const std::string key = prefix_ + std::string{name};
  const auto under = entry_.extras.lower_bound(key + '.');
  return entry_.extras.contains(key) ||
         (under != entry_.extras.end() && under->first.starts_with(key + '.'));
}

const EntryValue& ExtrasReader::at(const std::string& key) const {
  const auto found = entry_.extras.find(key);
  if (found == entry_.extras.end()) refuse(key);
  return found->second;
}

const std::string& ExtrasReader::text(const std::string& key) const {
  const EntryValue& value = at(key);
  if (!value.string_value) refuse(key);
  return *value.string_value;
}

double ExtrasReader::number(const std::string& key) const {
  const EntryValue& value = at(key);
  if (!value.double_value) refuse(key);
  return *value.double_value;
}

std::vector<int> ExtrasReader::integers(const std::string& key) const {
  std::istringstream words{text(key)};
  std::vector<int> numbers{std::istream_iterator<int>{words}, {}};
  if (!words.eof()) refuse(key);
  return numbers;
}

IdleCause ExtrasReader::cause(const std::string& key) const {
  for (const IdleCauseName& name : idle_causes) {
    if (name.id == text(key)) return name.cause;
  }
  refuse(key);
}

void ExtrasReader::refuse(const std::string& key) const {
  throw InputError{fmt::format("it is damaged: its entry {} has no valid {}.",
                               shorten(printable(entry_.name), 60), key)};
}

}  // namespace gpuwhy::testlog

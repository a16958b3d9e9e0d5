#include "tracer/name_table.hpp"

#include "tracer/wire.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t bookkeeping_bytes = 96;

std::string without_numbers(std::string_view name) {
  std::string pattern;
  for (const char letter : name) {
    if (letter < '0' || letter > '9') {
      pattern += letter;
    } else if (!pattern.ends_with('#')) {
      pattern += '#';
    }
  }
  return pattern;
}

}  // namespace

NameId NameTable::intern(std::string_view name) {
  if (name.empty()) return 0;
  name = name.substr(0, max_name_bytes);
  if (const auto known = ids_.find(name); known != ids_.end()) return known->second;
  if (!overflowed()) return add(name);
  const std::string pattern = without_numbers(name);
  const bool fits = used_ < budget_ + budget_ / 4 || ids_.contains(pattern);
  const std::string_view substitute = fits ? std::string_view{pattern} : "(other names)";
  const auto known = ids_.find(substitute);
  return known != ids_.end() ? known->second : add(substitute);
}

NameId NameTable::add(std::string_view name) {
  used_ += name.size() + bookkeeping_bytes;
  const std::string& stored = names_.emplace_back(name);
  return ids_[stored] = static_cast<NameId>(names_.size());
}

std::vector<std::string> NameTable::take_new() {
  std::vector<std::string> payloads;
  for (; taken_ < names_.size(); ++taken_) {
    const std::string& name = names_[taken_];
    if (payloads.empty() || payloads.back().size() + name.size() >= wire::max_payload) {
      payloads.emplace_back();
    }
    payloads.back().append(name).push_back('\0');
  }
  return payloads;
}

}  // namespace gpuwhy

#include "serve/series/page.hpp"

#include <fmt/format.h>

#include <cmath>

#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {

Labels Labels::with(std::string_view name, std::string_view value) const {
  Labels more = *this;
  if (value.empty()) return more;
  std::string& text = more.text_;
  text.append(text.empty() ? "" : ",").append(name).append("=\"");
  for (const char byte : printable(value)) {
    if (byte == '"' || byte == '\\') text += '\\';
    text += byte;
  }
  text += '"';
  return more;
}

void Page::add(std::string_view name, std::string_view type, std::string_view help,
               const Labels& labels, Value value) {
  if (!value || !std::isfinite(*value)) return;
  const auto [position, is_new] = positions_.try_emplace(name, families_.size());
  if (is_new)
    families_.push_back(fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type));
  std::string& family = families_[position->second];
  family += name;
  if (!labels.text().empty()) family.append("{").append(labels.text()).append("}");
  const std::string digits = plain_decimal(*value);
  family.append(" ").append(digits == "-0" ? "0" : digits).append("\n");
}

std::string Page::text() const {
  std::string all;
  for (const std::string& family : families_) all += family;
  return all;
}

}  // namespace gpuwhy

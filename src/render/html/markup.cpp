#include "render/html/markup.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/text.hpp"

namespace gpuwhy::html {
namespace {

/// Longer than any sentence of a report, and than all but the wildest kernel names.
constexpr std::size_t most_text_bytes = 4'000;

}  // namespace

std::string clipped(std::string_view text, std::size_t most_bytes) {
  if (text.size() <= most_bytes) return printable(text);
  return printable(cut_to_bytes(text, most_bytes)) + "…";
}

Markup::Markup(std::string_view text) {
  for (const char byte : clipped(text, most_text_bytes)) {
    switch (byte) {
      case '&':
        source_ += "&amp;";
        break;
      case '<':
        source_ += "&lt;";
        break;
      case '>':
        source_ += "&gt;";
        break;
      case '"':
        source_ += "&quot;";
        break;
      default:
        source_ += byte;
    }
  }
}

Markup Markup::trusted(std::string source) {
  Markup markup;
  markup.source_ = std::move(source);
  return markup;
}

void ElementParts::add(const Attribute& attribute) {
  if (attribute.name.empty()) return;
  attributes_ += fmt::format(R"( {}="{}")", attribute.name, Markup{attribute.value}.source());
}

Markup ElementParts::finish(std::string_view name_and_classes) const {
  const std::string_view name = name_and_classes.substr(0, name_and_classes.find('.'));
  std::string classes{name_and_classes.substr(name.size())};
  std::replace(classes.begin(), classes.end(), '.', ' ');
  if (!classes.empty()) classes = fmt::format(R"( class="{}")", classes.substr(1));
  const bool is_void = name == "meta" || name == "link" || name == "input";
  const std::string start = fmt::format("<{}{}{}>", name, classes, attributes_);
  return Markup::trusted(is_void ? start
                                 : fmt::format("{}{}</{}>", start, content_.source(), name));
}

}  // namespace gpuwhy::html

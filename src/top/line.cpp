#include "top/line.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "support/text.hpp"

namespace gpuwhy::top {
namespace {

int columns_of(std::string_view text) { return static_cast<int>(display_width(text)); }

std::string ascii_for(std::string_view character) {
  constexpr std::pair<std::string_view, char> stand_ins[] = {
      {"▁▂", '.'}, {"▃▄▅", ':'}, {"▆▇█", '#'}, {"│·", '|'}, {"…", '~'}, {"°", ' '}, {"×", 'x'},
      {"–", '-'},  {"µ", 'u'},   {"↑", '^'},   {"↓", 'v'},  {"←", '<'}, {"→", '>'}};
  for (const auto& [symbols, ascii] : stand_ins) {
    if (contains(symbols, character)) return {ascii};
  }
  std::string unknown(display_width(character), '?');
  return unknown;
}

}  // namespace

Line& Line::add(std::string_view text, Ink ink) {
  if (text.empty()) return *this;
  const std::string shown = printable(text);
  width_ += columns_of(shown);
  if (spans_.empty() || spans_.back().ink != ink) spans_.push_back({.ink = ink});
  spans_.back().text += shown;
  return *this;
}

Line& Line::add(const Line& other) {
  for (const Span& span : other.spans_) add(span.text, span.ink);
  return *this;
}

Line& Line::pad_to(int width, Ink ink) {
  return add(std::string(std::max(width - width_, 0), ' '), ink);
}

Line& Line::cut_to(int width) {
  if (width_ <= width) return *this;
  Line cut;
  for (const Span& span : spans_) {
    const int room = std::max(width - cut.width_, 0);
    if (columns_of(span.text) >= room) {
      cut.add(shorten(span.text + " ", room), span.ink);
      break;
    }
    cut.add(span.text, span.ink);
  }
  return *this = std::move(cut);
}

Line& Line::paint(Ink ink) { return *this = Line{text(), ink}; }

std::string Line::text() const {
  std::string all;
  for (const Span& span : spans_) all += span.text;
  return all;
}

Lines paragraph(std::string_view text, int width, Ink ink) {
  Lines lines;
  for (const std::string& part : wrap(printable(text), std::max(width, 1))) {
    lines.emplace_back(part, ink).cut_to(width);
  }
  return lines;
}

std::string in_ascii(std::string_view text) {
  std::string ascii;
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    ascii += character.size() == 1 ? std::string{character} : ascii_for(character);
    text.remove_prefix(character.size());
  }
  return ascii;
}

std::string as_text(const Lines& lines, const TextStyle& style) {
  constexpr std::array<std::string_view, 8> codes{"", "1", "2", "1", "32", "33", "1;31", "36"};
  std::string text;
  for (const Line& line : lines) {
    for (const Span& span : line.spans()) {
      const std::string shown = style.unicode ? span.text : in_ascii(span.text);
      const std::string code{codes.at(static_cast<std::size_t>(span.ink))};
      const bool coloured = style.colour && !code.empty();
      if (coloured) text.append("\x1b[").append(code).append("m");
      text.append(shown).append(coloured ? "\x1b[0m" : "");
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace gpuwhy::top

#include "support/text.hpp"

#include <utf8proc.h>

#include <algorithm>

namespace gpuwhy {
namespace {

constexpr std::string_view replacement = "\xEF\xBF\xBD";

struct Character {
  utf8proc_int32_t code;
  std::string_view bytes;
};

/// Removes the first character of `text`. An invalid byte comes back as U+FFFD.
Character take_character(std::string_view& text) {
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t size = utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  const Character character =
      size > 0 ? Character{code, text.substr(0, size)} : Character{0xFFFD, replacement};
  text.remove_prefix(size > 0 ? size : 1);
  return character;
}

bool is_control(utf8proc_int32_t code) {
  const utf8proc_property_t& property = *utf8proc_get_property(code);
  switch (property.bidi_class) {
    case UTF8PROC_BIDI_CLASS_LRE:
    case UTF8PROC_BIDI_CLASS_RLE:
    case UTF8PROC_BIDI_CLASS_LRO:
    case UTF8PROC_BIDI_CLASS_RLO:
    case UTF8PROC_BIDI_CLASS_PDF:
    case UTF8PROC_BIDI_CLASS_LRI:
    case UTF8PROC_BIDI_CLASS_RLI:
    case UTF8PROC_BIDI_CLASS_FSI:
    case UTF8PROC_BIDI_CLASS_PDI:
      return true;
    default:
      return property.category == UTF8PROC_CATEGORY_CC ||
             property.category == UTF8PROC_CATEGORY_ZL || property.category == UTF8PROC_CATEGORY_ZP;
  }
}

}  // namespace

std::string_view first_character(std::string_view text) {
  std::string_view rest = text;
  if (!rest.empty()) take_character(rest);
  return text.substr(0, text.size() - rest.size());
}

std::string_view cut_to_bytes(std::string_view text, std::size_t most_bytes) {
  if (text.size() <= most_bytes) return text;
  for (std::size_t size = 0;;) {
    const std::size_t next = size + first_character(text.substr(size)).size();
    if (next > most_bytes) return text.substr(0, size);
    size = next;
  }
}

std::string valid_utf8(std::string_view text) {
  std::string result;
  while (!text.empty()) result += take_character(text).bytes;
  return result;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const Character character = take_character(text);
    if (character.code == '\t' || character.code == '\n' || character.code == '\r') {
      result += ' ';
    } else {
      result += is_control(character.code) ? replacement : character.bytes;
    }
  }
  return result;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) width += utf8proc_charwidth(take_character(text).code);
  return width;
}

std::string shorten(std::string_view text, std::size_t width, std::string_view ellipsis) {
  if (display_width(text) <= width) return std::string{text};
  if (width <= display_width(ellipsis)) ellipsis = "";
  std::string result;
  std::size_t used = display_width(ellipsis);
  while (!text.empty()) {
    const Character character = take_character(text);
    used += utf8proc_charwidth(character.code);
    if (used > width) break;
    result += character.bytes;
  }
  return result += ellipsis;
}

std::vector<std::string> wrap(std::string_view text, std::size_t width) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(text.size(), word.size() + 1));
    if (!lines.empty() && display_width(lines.back()) + 1 + display_width(word) <= width) {
      lines.back().append(" ").append(word);
    } else if (!word.empty()) {
      lines.emplace_back(word);
    }
  }
  return lines;
}

std::string shell_word(std::string_view text) {
  if (text.find_first_of(" !\"#$&'()*;<>?[\\]`{|}~") == std::string_view::npos) {
    return std::string{text};
  }
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

std::string lower_case(std::string_view text) {
  std::string result{text};
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n\f\v";
  const std::size_t first = text.find_first_not_of(spaces);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(spaces) - first + 1);
}

}  // namespace gpuwhy

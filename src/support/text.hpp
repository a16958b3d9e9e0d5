#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

/// The bytes of the first character, or the first byte if that is not valid UTF-8.
std::string_view first_character(std::string_view text);

/// The whole characters that `most_bytes` of `text` hold.
std::string_view cut_to_bytes(std::string_view text, std::size_t most_bytes);

/// `text` with U+FFFD for each byte that is not valid UTF-8.
std::string valid_utf8(std::string_view text);

/// Valid UTF-8 on one line, with nothing that a terminal would obey or that reorders text.
std::string printable(std::string_view text);

/// The columns that printable text takes on a terminal.
std::size_t display_width(std::string_view text);

/// Printable text cut to `width` columns, with `ellipsis` where something is missing.
std::string shorten(std::string_view text, std::size_t width, std::string_view ellipsis = "…");

/// Printable text broken at spaces into lines of at most `width` columns; longer words stay whole.
std::vector<std::string> wrap(std::string_view text, std::size_t width);

/// `text` as one word of a command for the user to copy.
std::string shell_word(std::string_view text);

/// `text` with its ASCII letters in lower case.
std::string lower_case(std::string_view text);

std::string_view trim(std::string_view text);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool has_any_part(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [text](std::string_view part) { return contains(text, part); });
}

}  // namespace gpuwhy

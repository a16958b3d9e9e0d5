#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "render/text_style.hpp"

namespace gpuwhy::top {

enum class Ink : std::uint8_t { plain, strong, faint, inverse, good, warning, bad, accent };

struct Span {
  std::string text;
  Ink ink = Ink::plain;
};

/// One row of the screen. Its text is always printable.
class Line {
 public:
  Line() = default;
  explicit Line(std::string_view text, Ink ink = Ink::plain) { add(text, ink); }

  Line& add(std::string_view text, Ink ink = Ink::plain);
  Line& add(const Line& other);
  Line& pad_to(int width, Ink ink = Ink::plain);
  Line& cut_to(int width);
  Line& paint(Ink ink);

  int width() const { return width_; }
  const std::vector<Span>& spans() const { return spans_; }
  std::string text() const;

 private:
  std::vector<Span> spans_;
  int width_ = 0;
};

using Lines = std::vector<Line>;

inline int count_of(const auto& items) { return static_cast<int>(items.size()); }

inline void append(Lines& lines, const Lines& more) {
  lines.insert(lines.end(), more.begin(), more.end());
}

/// Text broken at spaces into lines of `width`.
Lines paragraph(std::string_view text, int width, Ink ink = Ink::plain);

/// Printable text in ASCII, and just as wide.
std::string in_ascii(std::string_view text);

/// The lines as text for a terminal, a pipe or a file.
std::string as_text(const Lines& lines, const TextStyle& style);

}  // namespace gpuwhy::top

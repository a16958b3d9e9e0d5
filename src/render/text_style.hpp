#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gpuwhy {

/// What the destination of a text can show. The default suits files and pipes.
struct TextStyle {
  std::size_t width = 80;
  bool colour = false;
  bool unicode = true;
};

/// Collects the lines of a text, keeping them to a style.
class TextPage {
 public:
  enum class Tone { plain, strong, faint, alert };

  explicit TextPage(const TextStyle& style) : style_{style} {}

  std::size_t width() const { return style_.width; }

  /// One line, made printable and cut to the width.
  void line(std::string_view text = {}, Tone tone = Tone::plain);

  /// Wrapped text. `lead` starts its first line, and as many spaces start the others.
  void paragraph(std::string_view lead, std::string_view text, Tone tone = Tone::plain);

  /// A bar for a share of 0 to 1, padded to `cells` columns.
  std::string bar(double share, std::size_t cells) const;

  /// Text made printable, then cut or padded to exactly `columns`.
  std::string cell(std::string_view text, std::size_t columns) const;

  const std::string& text() const { return text_; }

 private:
  std::string displayable(std::string_view text) const;
  std::string cut(std::string_view text, std::size_t columns) const;
  void append(std::string_view line, Tone tone);

  TextStyle style_;
  std::string text_;
};

}  // namespace gpuwhy

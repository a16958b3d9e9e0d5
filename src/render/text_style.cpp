#include "render/text_style.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/text.hpp"

namespace gpuwhy {

std::string TextPage::displayable(std::string_view text) const {
  std::string result = printable(text);
  if (style_.unicode) return result;
  // Each stand-in is one column wide, like its symbol, so that tables stay aligned.
  constexpr std::pair<std::string_view, std::string_view> stand_ins[] = {
      {"·", "|"}, {"µ", "u"}, {"×", "x"}, {"–", "-"}, {"→", ">"}, {"…", "~"}, {"°", " "}};
  for (const auto& [symbol, ascii] : stand_ins) {
    for (std::size_t at = 0; (at = result.find(symbol, at)) != std::string::npos;) {
      result.replace(at, symbol.size(), ascii);
    }
  }
  return result;
}

std::string TextPage::cut(std::string_view text, std::size_t columns) const {
  return shorten(displayable(text), columns, style_.unicode ? "…" : "...");
}

void TextPage::append(std::string_view line, Tone tone) {
  line = line.substr(0, line.find_last_not_of(' ') + 1);
  if (style_.colour && tone != Tone::plain) {
    constexpr std::string_view codes[] = {"", "\x1b[1m", "\x1b[2m", "\x1b[1;33m"};
    text_.append(codes[static_cast<int>(tone)]).append(line).append("\x1b[0m");
  } else {
    text_ += line;
  }
  text_ += '\n';
}

void TextPage::line(std::string_view text, Tone tone) { append(cut(text, width()), tone); }

void TextPage::paragraph(std::string_view lead, std::string_view text, Tone tone) {
  std::string start = displayable(lead);
  const std::size_t indent = display_width(start);
  for (const std::string& part : wrap(displayable(text), width() - std::min(indent, width()))) {
    append(start + part, tone);
    start.assign(indent, ' ');
  }
}

std::string TextPage::bar(double share, std::size_t cells) const {
  const auto halves = static_cast<std::size_t>(
      std::lround(std::clamp(share, 0.0, 1.0) * 2 * static_cast<double>(cells)));
  std::string result;
  for (std::size_t i = 0; i < halves / 2; ++i) result += style_.unicode ? "█" : "#";
  if (halves % 2 != 0) result += style_.unicode ? "▌" : ":";
  return cell(result, cells);
}

std::string TextPage::cell(std::string_view text, std::size_t columns) const {
  std::string result = cut(text, columns);
  return result.append(columns - display_width(result), ' ');
}

}  // namespace gpuwhy

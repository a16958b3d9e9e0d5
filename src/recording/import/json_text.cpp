#include "recording/import/json_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "recording/format.hpp"
#include "support/text.hpp"

namespace gpuwhy::recording {
namespace {

constexpr std::size_t unicode_escape_size = 6;
constexpr std::size_t longest_lookahead = 2 * unicode_escape_size;

bool is_structure(char byte) {
  return static_cast<unsigned char>(byte) <= ' ' || byte == ',' || byte == ':' || byte == '{' ||
         byte == '}' || byte == '[' || byte == ']' || byte == '\\';
}

bool ends_word(char byte) { return is_structure(byte) || byte == '"'; }

template <class Predicate>
std::size_t length_until(std::string_view text, Predicate stops) {
  return static_cast<std::size_t>(std::find_if(text.begin(), text.end(), stops) - text.begin());
}

/// The code of the \uXXXX with which `text` starts.
std::optional<unsigned> escaped_code(std::string_view text) {
  if (text.size() < unicode_escape_size || !text.starts_with("\\u")) return std::nullopt;
  unsigned code = 0;
  const char* end = text.data() + unicode_escape_size;
  if (std::from_chars(text.data() + 2, end, code, 16).ptr != end) return std::nullopt;
  return code;
}

}  // namespace

JsonText::JsonText(Input& input) : input_{input}, raw_{input.next()} {
  if (raw_.starts_with(byte_order_mark)) raw_.erase(0, byte_order_mark.size());
  refill();
}

void JsonText::refill() {
  passed_bytes_ += mended_.size();
  passed_lines_ += static_cast<std::size_t>(std::count(mended_.begin(), mended_.end(), '\n'));
  mended_.clear();
  for (bool is_last = false; mended_.empty() && !is_last;) {
    const std::string_view block = input_.next();
    is_last = block.empty();
    std::string_view rest = raw_.append(block);
    while (rest.size() > (is_last ? 0 : longest_lookahead)) {
      rest.remove_prefix(within_ == Within::string ? mend_string(rest)
                         : within_ == Within::word ? mend_word(rest)
                                                   : mend_structure(rest));
    }
    raw_.erase(0, raw_.size() - rest.size());
  }
  next_ = mended_.c_str();
  end_ = next_ + mended_.size();
}

std::size_t JsonText::mend_structure(std::string_view text) {
  std::size_t size = length_until(text, [](char byte) { return !is_structure(byte); });
  if (size == 0 && text.starts_with("null") && (text.size() == 4 || ends_word(text[4]))) size = 4;
  if (size > 0) {
    mended_.append(text.data(), size);
    return size;
  }
  const bool is_quoted = text.front() == '"';
  open_string(is_quoted ? Within::string : Within::word);
  return is_quoted ? 1 : 0;
}

std::size_t JsonText::mend_word(std::string_view text) {
  const std::size_t size = length_until(text, [](char byte) { return ends_word(byte); });
  add_plain(text.substr(0, size));
  if (size < text.size()) {
    mended_ += '"';
    within_ = Within::structure;
  }
  return size;
}

std::size_t JsonText::mend_string(std::string_view text) {
  if (text.front() == '\\') return mend_escape(text);
  if (text.front() == '"') return mend_quote(text);
  const std::size_t size = length_until(
      text, [](char byte) { return byte == '"' || byte == '\\' || (byte & 0xE0) == 0; });
  add_plain(text.substr(0, size));
  if (size > 0) return size;
  if (room_in_string_ > 0) add_escape(fmt::format("\\u{:04x}", static_cast<int>(text.front())));
  return 1;
}

/// PyTorch does not escape the quotes in a range's name, so what follows a quote decides.
std::size_t JsonText::mend_quote(std::string_view text) {
  const std::string_view after = text.substr(1, longest_lookahead);
  const std::size_t spaces = length_until(after, [](char byte) { return byte != ' '; });
  if (spaces == after.size() || (is_structure(after[spaces]) && after[spaces] != '\\')) {
    mended_ += '"';
    within_ = Within::structure;
  } else {
    add_escape("\\\"");
  }
  return 1;
}

std::size_t JsonText::mend_escape(std::string_view text) {
  std::size_t size = 2;
  if (const std::optional<unsigned> code = escaped_code(text)) {
    const unsigned following = escaped_code(text.substr(unicode_escape_size)).value_or(0);
    const bool is_pair = (*code & 0xFC00) == 0xD800 && (following & 0xFC00) == 0xDC00;
    size = (is_pair ? 2 : 1) * unicode_escape_size;
    if (!is_pair && (*code & 0xF800) == 0xD800) {
      add_escape("\\ufffd");
      return size;
    }
  } else if (text.size() < 2 || !contains("\"\\/bfnrt", text.substr(1, 1))) {
    add_escape("\\\\");
    return 1;
  }
  add_escape(text.substr(0, size));
  return size;
}

void JsonText::open_string(Within within) {
  mended_ += '"';
  within_ = within;
  room_in_string_ = max_text_bytes;
}

void JsonText::add_plain(std::string_view text) {
  const std::size_t size = std::min(text.size(), room_in_string_);
  mended_.append(text.data(), size);
  room_in_string_ -= size;
}

void JsonText::add_escape(std::string_view escape) {
  if (room_in_string_ == 0) return;
  mended_ += escape;
  --room_in_string_;
}

std::string JsonText::position() const {
  constexpr std::size_t reach = 30;
  const auto here = static_cast<std::size_t>(next_ - mended_.data());
  const std::string_view around =
      std::string_view{mended_}.substr(here - std::min(here, reach), 2 * reach);
  const auto lines = static_cast<std::size_t>(std::count(mended_.data(), next_, '\n'));
  return fmt::format("line {}, near `{}`", passed_lines_ + lines + 1, printable(trim(around)));
}

}  // namespace gpuwhy::recording

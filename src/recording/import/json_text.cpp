#include "recording/import/json_text.hpp"

#include <fmt/format.h>
#include <rapidjson/encodings.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <gpuwhy/error.hpp>

#include "recording/format.hpp"
#include "recording/import/limits.hpp"
#include "support/text.hpp"

namespace gpuwhy::recording {
namespace {

constexpr std::size_t unicode_escape_size = 6;
constexpr std::size_t longest_lookahead = 2 * unicode_escape_size;
constexpr std::ptrdiff_t bytes_shown_around = 30;

using EightBytes = std::uint64_t;
static_assert(std::endian::native == std::endian::little);

constexpr bool is_structure(char byte) {
  return static_cast<unsigned char>(byte) <= ' ' || byte == ',' || byte == ':' || byte == '{' ||
         byte == '}' || byte == '[' || byte == ']';
}

constexpr auto word_enders = [] {
  std::array<bool, 256> ends{};
  for (int byte = 0; byte < 128; ++byte) {
    ends[byte] = is_structure(static_cast<char>(byte)) || byte == '"' || byte == '\\';
  }
  return ends;
}();

const char* end_of_word(const char* text) {
  while (!word_enders[static_cast<unsigned char>(*text)]) ++text;
  return text;
}

/// The first quote, backslash or control character. Reads up to seven bytes beyond it.
const char* end_of_plain_text(const char* text) {
  constexpr EightBytes ones = 0x0101010101010101;
  for (;; text += sizeof(EightBytes)) {
    EightBytes bytes = 0;
    std::memcpy(&bytes, text, sizeof bytes);
    // Subtracting sets the top bit of the first byte that is too small. Later ones may be wrong.
    const EightBytes borrows =
        (bytes - ones * ' ') | ((bytes ^ ones * '"') - ones) | ((bytes ^ ones * '\\') - ones);
    if (const EightBytes found = borrows & ~bytes & ones << 7) {
      return text + std::countr_zero(found) / 8;
    }
  }
}

/// PyTorch does not escape the quotes in a range's name, so what follows a quote decides.
bool ends_string(std::string_view after_quote) {
  const std::size_t next = after_quote.substr(0, longest_lookahead).find_first_not_of(' ');
  return next == std::string_view::npos || is_structure(after_quote[next]);
}

/// The code of the \uXXXX with which `text` starts.
std::optional<unsigned> escaped_code(std::string_view text) {
  if (text.size() < unicode_escape_size || !text.starts_with("\\u")) return std::nullopt;
  unsigned code = 0;
  const char* end = text.data() + unicode_escape_size;
  if (std::from_chars(text.data() + 2, end, code, 16).ptr != end) return std::nullopt;
  return code;
}

std::string in_utf8(unsigned code) {
  rapidjson::StringBuffer bytes;
  rapidjson::UTF8<>::Encode(bytes, code);
  return {bytes.GetString(), bytes.GetSize()};
}

}  // namespace

JsonText::JsonText(Input& input) : input_{input}, next_{block_.data()}, end_{next_} {
  if (look_ahead().starts_with(byte_order_mark)) next_ += byte_order_mark.size();
}

std::string_view JsonText::look_ahead() {
  while (end_ - next_ <= std::ptrdiff_t{longest_lookahead} && !has_last_block_) {
    const std::string_view more = input_.next();
    has_last_block_ = more.empty();
    const std::ptrdiff_t behind = std::min(next_ - block_.data(), bytes_shown_around);
    const std::ptrdiff_t dropped = next_ - block_.data() - behind;
    block_.resize(end_ - block_.data());
    block_.erase(0, dropped).append(more).append(sizeof(EightBytes), '\0');
    next_ = block_.data() + behind;
    end_ = block_.data() + block_.size() - sizeof(EightBytes);
  }
  return {next_, end_};
}

char JsonText::skip_space() {
  for (;;) {
    const char* at = next_;
    while (*at == ' ') ++at;
    next_ = at;
    if (*at > ' ') return *at;
    if (*at == '\n' || *at == '\r' || *at == '\t') {
      line_ += *next_++ == '\n';
    } else if (at != end_ || look_ahead().empty()) {
      return *next_;
    }
  }
}

void JsonText::enter() {
  if (++depth_ > max_json_depth) {
    throw InputError{fmt::format("its JSON nests deeper than the limit of {}.", max_json_depth)};
  }
  ++next_;
}

std::optional<std::string_view> JsonText::value() {
  const char first = peek();
  if (first == '"') return quoted();
  if (first == '{') {
    members([this](std::string_view) { value(); });
  } else if (first == '[') {
    items([this] { value(); });
  } else if (const std::string_view text = word(); text != "null") {
    return text;
  }
  return std::nullopt;
}

std::string_view JsonText::key() {
  std::string_view name = *next_ == '"' ? quoted() : word();
  if (*next_ != ':') {
    // The search for the colon may replace the block.
    name = mended_ = std::string{name};
    if (peek() != ':') fail("A colon must follow a key.");
  }
  ++next_;
  return name;
}

inline std::string_view JsonText::quoted() {
  const char* first = next_ + 1;
  const char* last = end_of_plain_text(first);
  if (*last != '"' || (last[1] != ':' && last[1] != ',')) return mended_string();
  next_ = last + 1;
  return {first, std::min<std::size_t>(last - first, max_text_bytes)};
}

inline std::string_view JsonText::word() {
  const char* first = next_;
  const char* last = end_of_word(first);
  if (last == end_) return mended_word();
  if (last == first) fail("A key or value is missing.");
  next_ = last;
  return {first, std::min<std::size_t>(last - first, max_text_bytes)};
}

std::string_view JsonText::mended_word() {
  for (mended_.clear(); !look_ahead().empty();) {
    const char* first = std::exchange(next_, end_of_word(next_));
    add_mended({first, next_});
    if (next_ != end_) return mended_;
  }
  throw JsonIsCut{};
}

std::string_view JsonText::mended_string() {
  mended_.clear();
  ++next_;
  for (std::string_view text = look_ahead(); !text.empty(); text = look_ahead()) {
    if (text.front() == '\\') {
      next_ += mend_escape(text);
    } else if (text.front() == '"' && ends_string(text.substr(1))) {
      ++next_;
      return mended_;
    } else {
      line_ += text.front() == '\n';
      next_ = end_of_plain_text(next_ + 1);
      add_mended({text.data(), next_});
    }
  }
  throw JsonIsCut{};
}

/// Returns how many bytes of `text` it used.
std::size_t JsonText::mend_escape(std::string_view text) {
  if (const std::optional<unsigned> code = escaped_code(text)) {
    const unsigned following = escaped_code(text.substr(unicode_escape_size)).value_or(0);
    if ((*code & 0xFC00) == 0xD800 && (following & 0xFC00) == 0xDC00) {
      add_mended(in_utf8(0x10000 + ((*code & 0x3FF) << 10 | (following & 0x3FF))));
      return 2 * unicode_escape_size;
    }
    add_mended(in_utf8((*code & 0xF800) == 0xD800 ? 0xFFFD : *code));
    return unicode_escape_size;
  }
  constexpr std::string_view letters = "\"\\/bfnrt";
  constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
  const std::size_t known = text.size() < 2 ? std::string_view::npos : letters.find(text[1]);
  const bool is_stray = known == std::string_view::npos;
  add_mended(is_stray ? "\\" : meanings.substr(known, 1));
  return is_stray ? 1 : 2;
}

void JsonText::add_mended(std::string_view text) {
  mended_ += text.substr(0, max_text_bytes - mended_.size());
}

void JsonText::fail(std::string_view reason) const {
  if (*next_ == '\0') throw JsonIsCut{};
  throw InputError{fmt::format("its JSON is malformed at {}. {}", position(), reason)};
}

std::string JsonText::position() const {
  const std::string_view around{next_ - std::min(next_ - block_.data(), bytes_shown_around),
                                next_ + std::min(end_ - next_, bytes_shown_around)};
  return fmt::format("line {}, near `{}`", line_, printable(trim(around)));
}

}  // namespace gpuwhy::recording

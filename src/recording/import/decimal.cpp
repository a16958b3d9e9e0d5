#include "recording/import/decimal.hpp"

#include <algorithm>
#include <limits>

#include "support/text.hpp"

namespace gpuwhy::recording {
namespace {

bool take_minus(std::string_view& text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  return is_negative;
}

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

std::optional<int> parse_exponent(std::string_view text) {
  if (text.empty()) return 0;
  if (text.front() != 'e' && text.front() != 'E') return std::nullopt;
  text.remove_prefix(1);
  const bool is_negative = take_minus(text);
  const std::string_view digits = take_digits(text);
  if (digits.empty() || !text.empty()) return std::nullopt;
  int exponent = 0;
  for (const char digit : digits) exponent = std::min(exponent * 10 + (digit - '0'), 999);
  return is_negative ? -exponent : exponent;
}

/// The usual number in a trace: bare digits, which neither overflow nor need rounding.
std::optional<std::int64_t> parse_plain_decimal(std::string_view text, int scale) {
  if (text.empty() || text.size() > std::numeric_limits<std::int64_t>::digits10)
    return std::nullopt;
  std::int64_t value = 0;
  const auto add_digits = [&] {
    std::size_t count = 0;
    for (; count < text.size() && text[count] >= '0' && text[count] <= '9'; ++count) {
      value = value * 10 + (text[count] - '0');
    }
    text.remove_prefix(count);
    return static_cast<int>(count);
  };
  if (add_digits() == 0) return std::nullopt;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    scale -= add_digits();
  }
  if (!text.empty() || scale < 0) return std::nullopt;
  for (; scale > 0; --scale) {
    if (value >= std::numeric_limits<std::int64_t>::max() / 10) return std::nullopt;
    value *= 10;
  }
  return value;
}

}  // namespace

std::optional<std::int64_t> parse_decimal(std::string_view text, int scale) {
  if (const std::optional<std::int64_t> plain = parse_plain_decimal(text, scale)) return plain;
  if (text.starts_with(' ') || text.ends_with(' ')) text = trim(text);
  const bool is_negative = take_minus(text);
  const std::string_view whole = take_digits(text);
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = take_digits(text);
  }
  const std::optional<int> exponent = parse_exponent(text);
  if (!exponent || (whole.empty() && fraction.empty())) return std::nullopt;

  const auto digit_at = [&](std::size_t place) {
    if (place < whole.size()) return whole[place] - '0';
    place -= whole.size();
    return place < fraction.size() ? fraction[place] - '0' : 0;
  };
  const std::int64_t places = static_cast<std::int64_t>(whole.size()) + *exponent + scale;
  std::int64_t value = 0;
  for (std::int64_t place = 0; place < places; ++place) {
    if (value >= std::numeric_limits<std::int64_t>::max() / 10) return std::nullopt;
    value = value * 10 + digit_at(place);
  }
  if (places >= 0 && digit_at(places) >= 5) ++value;
  return is_negative ? -value : value;
}

}  // namespace gpuwhy::recording

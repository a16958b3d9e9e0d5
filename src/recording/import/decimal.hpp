#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gpuwhy::recording {

/// The decimal number `text` times 10^`scale`, rounded to a whole number, or nothing if it is no
/// number or too large. A double would lose the nanoseconds of a time since 1970.
std::optional<std::int64_t> parse_decimal(std::string_view text, int scale = 0);

}  // namespace gpuwhy::recording

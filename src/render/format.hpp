#pragma once

#include <array>
#include <string_view>

namespace gpuwhy {

enum class Format { text, json, csv };

struct FormatName {
  Format format;
  std::string_view name;
  std::string_view extension;
};

inline constexpr std::array format_names{
    FormatName{Format::text, "text", ".txt"},
    FormatName{Format::json, "json", ".json"},
    FormatName{Format::csv, "csv", ".csv"},
};

}  // namespace gpuwhy

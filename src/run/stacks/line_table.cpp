#include "run/stacks/line_table.hpp"

#include <algorithm>

// The formats are described in CPython's Objects/lnotab_notes.txt and InternalDocs/code_objects.md.
// An instruction that has no line is given the one before it.
namespace gpuwhy {
namespace {

constexpr int instruction_bytes = 2;

/// Six bits a byte, least first, and the sign in the lowest bit.
std::int64_t signed_varint(std::string_view bytes) {
  std::int64_t value = 0;
  for (std::size_t i = 0; i < std::min<std::size_t>(bytes.size(), 6); ++i) {
    value |= std::int64_t{bytes[i] & 63} << (6 * i);
    if ((bytes[i] & 64) == 0) break;
  }
  return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

/// From Python 3.11, an entry's first byte has its top bit set, and holds its form and length.
std::int64_t line_change(std::string_view entry) {
  constexpr int first_one_line_form = 10;
  constexpr int no_columns_form = 13;
  constexpr int long_form = 14;
  const int form = entry[0] >> 3 & 15;
  if (form == no_columns_form || form == long_form) return signed_varint(entry.substr(1));
  return form >= first_one_line_form && form < no_columns_form ? form - first_one_line_form : 0;
}

}  // namespace

LineTable::LineTable(int minor_version, std::string_view encoded, int first_line)
    : runs_{{0, first_line}} {
  std::int64_t line = first_line;
  if (minor_version >= 11) {
    for (; !encoded.empty(); encoded.remove_prefix(1)) {
      if ((encoded[0] & 128) == 0) continue;
      line += line_change(encoded);
      extend(((encoded[0] & 7) + 1) * instruction_bytes, line);
    }
    return;
  }
  for (; encoded.size() >= 2; encoded.remove_prefix(2)) {
    const auto bytes = static_cast<std::uint8_t>(encoded[0]);
    const auto change = static_cast<std::int8_t>(encoded[1]);
    if (minor_version == 9) extend(bytes, line);
    if (minor_version == 9 || change != INT8_MIN) line += change;
    if (minor_version == 10) extend(bytes, line);
  }
  if (minor_version == 9) extend(INT32_MAX, line);
}

void LineTable::extend(std::int64_t bytes, std::int64_t line) {
  if (runs_.back().line != line) runs_.push_back({runs_.back().end, line});
  runs_.back().end += bytes;
}

std::optional<std::uint32_t> LineTable::line_at(std::int64_t offset) const {
  const auto run = std::ranges::upper_bound(runs_, offset, {}, &Run::end);
  if (run == runs_.end() || offset < -instruction_bytes) return std::nullopt;
  return std::clamp<std::int64_t>(run->line, 1, INT32_MAX);
}

}  // namespace gpuwhy

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpuwhy {

/// Writes all of gpuwhy's CSV, quoted as in RFC 4180. An absent figure is an empty cell.
class CsvWriter {
 public:
  /// Text is made printable, and gets a ' wherever a spreadsheet might start a formula.
  void text(std::string_view value);
  /// A plain decimal, with at most six places.
  void number(std::optional<double> value);
  void count(std::optional<std::uint64_t> value);
  void end_row();

  const std::string& content() const { return content_; }

 private:
  void append(std::string_view cell);

  std::string content_;
  bool row_is_open_ = false;
};

}  // namespace gpuwhy

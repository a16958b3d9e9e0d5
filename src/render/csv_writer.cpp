#include "render/csv_writer.hpp"

#include <cmath>
#include <utility>

#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

bool starts_like_formula(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \"")));
  // East Asian spreadsheets also take the full-width signs.
  for (const std::string_view sign : {"=", "+", "-", "@", "＝", "＋", "－", "＠"}) {
    if (text.starts_with(sign)) return true;
  }
  return false;
}

}  // namespace

void CsvWriter::text(std::string_view value) {
  const std::string shown = printable(value);
  std::string cell;
  for (std::size_t at = 0; at < shown.size(); ++at) {
    // In many locales a spreadsheet splits at semicolons, and then pays no heed to our quotes.
    const bool may_start_cell = at == 0 || shown[at - 1] == ';';
    if (may_start_cell && starts_like_formula(std::string_view{shown}.substr(at))) cell += '\'';
    cell.append(shown[at] == '"' ? 2 : 1, shown[at]);
  }
  append(cell.find_first_of(",;\"") == std::string::npos ? cell : '"' + cell + '"');
}

void CsvWriter::number(std::optional<double> value) {
  append(value && std::isfinite(*value) ? plain_decimal(*value) : "");
}

void CsvWriter::count(std::optional<std::uint64_t> value) {
  append(value ? std::to_string(*value) : "");
}

void CsvWriter::end_row() {
  content_ += '\n';
  row_is_open_ = false;
}

void CsvWriter::append(std::string_view cell) {
  if (std::exchange(row_is_open_, true)) content_ += ',';
  content_ += cell;
}

}  // namespace gpuwhy

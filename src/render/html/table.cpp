#include "render/html/table.hpp"

#include <fmt/format.h>

#include <cmath>

#include "support/units.hpp"

namespace gpuwhy::html {
namespace {

/// The rest are hidden at first, which also spares the browser their layout.
constexpr std::size_t folded_rows = 16;

std::string cell_tag(const char* element, const Column& column) {
  constexpr std::string_view classes[] = {"", ".name", ".wide"};
  return fmt::format("{}{}{}", element, classes[column.kind], column.is_minor ? ".minor" : "");
}

}  // namespace

Table::Table(std::string noun, std::vector<Column> columns, std::size_t most_bytes)
    : noun_{std::move(noun)}, columns_{std::move(columns)}, most_bytes_{most_bytes} {}

void Table::add(const std::vector<Cell>& cells) {
  ++offered_;
  if (is_full()) return;
  Markup row;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const auto& [content, value] = cells[i];
    const Attribute key = value && std::isfinite(*value)
                              ? Attribute{"data-value", fmt::format("{:.9g}", *value)}
                              : Attribute{};
    row += tag(cell_tag("td", columns_[i]), key, content);
  }
  rows_ += tag("tr", count_++ < folded_rows ? Attribute{} : Attribute{"hidden"}, row);
}

Markup Table::finish(std::size_t wanted_rows) const {
  if (count_ == 0) return {};
  Markup headings;
  for (const Column& column : columns_) {
    headings += tag(cell_tag("th", column), Attribute{"scope", "col"}, column.heading);
  }
  Markup search;
  if (is_searchable_ || count_ > folded_rows) {
    const std::string label = fmt::format("Search {}s", noun_);
    search = tag("input.scripted", Attribute{"type", "search"}, Attribute{"placeholder", label},
                 Attribute{"aria-label", label});
  }
  Markup remarks;
  if (count_ > folded_rows) {
    remarks += tag("noscript", tag("p.remark", fmt::format("The first {} of {}.", folded_rows,
                                                           format_count(count_, noun_))));
  }
  if (wanted_rows > count_) {
    remarks += tag("p.remark", fmt::format("This page holds the first {} of {}. JSON has them all.",
                                           format_whole(count_), format_count(wanted_rows, noun_)));
  }
  return tag(
      "div.table", Attribute{"data-noun", noun_},
      Attribute{"data-folded", std::to_string(folded_rows)}, search,
      tag("div.card.scrolls", tag("table", tag("thead", tag("tr", headings)), tag("tbody", rows_))),
      remarks);
}

Markup plain_table(std::string noun, const TableRows& rows) {
  if (rows.empty()) return {};
  std::vector<Column> columns;
  for (const std::string& heading : rows.front())
    columns.push_back({heading, columns.empty() ? Column::name : Column::figure});
  Table table{std::move(noun), std::move(columns)};
  for (std::size_t i = 1; i < rows.size(); ++i) {
    // The figures are rounded text, so any column sorts by the order given.
    std::vector<Cell> cells;
    for (const std::string& text : rows[i])
      cells.push_back({text, cells.empty() ? std::nullopt : std::optional{-double(i)}});
    table.add(cells);
  }
  return table.finish();
}

}  // namespace gpuwhy::html

#pragma once

#include <optional>
#include <vector>

#include "render/html/markup.hpp"
#include "render/table_rows.hpp"

namespace gpuwhy::html {

struct Column {
  enum Kind { figure, name, bar };

  std::string heading;
  Kind kind = figure;
  bool is_minor = false;  ///< Gives way on a narrow screen.
};

struct Cell {
  Markup content;
  std::optional<double> value{};  ///< What it is sorted by. Names are sorted as text.
};

/// A table that the page's script can sort and, if it is long, search and unfold.
class Table {
 public:
  /// Rows are taken until they fill `most_bytes`. `noun` names one, in the singular.
  Table(std::string noun, std::vector<Column> columns, std::size_t most_bytes = 250'000);

  bool is_full() const { return rows_.source().size() >= most_bytes_; }
  void add(const std::vector<Cell>& cells);

  /// Says so if `wanted_rows` are more than it took. Nothing if there are none.
  Markup finish(std::size_t wanted_rows) const;
  Markup finish() const { return finish(offered_); }

  /// Offers a search box however few rows there are.
  void make_searchable() { is_searchable_ = true; }

 private:
  std::string noun_;
  std::vector<Column> columns_;
  std::size_t most_bytes_;
  bool is_searchable_ = false;
  std::size_t offered_ = 0;
  std::size_t count_ = 0;
  Markup rows_;
};

/// A table of the text report.
Markup plain_table(std::string noun, const TableRows& rows);

}  // namespace gpuwhy::html

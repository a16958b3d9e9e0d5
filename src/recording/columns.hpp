#pragma once

#include "model/tables.hpp"

namespace gpuwhy::recording {

// The columns that have a value for each row. Those that a row type declares have a value for each
// pattern: each combination of them that occurs in a chunk. Jobs repeat themselves, so there are
// far fewer patterns than rows.
constexpr unsigned pattern_column = 1;
constexpr unsigned start_column = 2;
constexpr unsigned duration_column = 3;
constexpr unsigned correlation_column = 4;
constexpr unsigned first_declared_column = 8;

/// One more than the table's highest column. It fails to compile if they do not count up.
template <class Row>
constexpr unsigned column_limit = [] {
  const Row row;
  unsigned limit = first_declared_column;
  Row::columns(row, [&limit](unsigned number, const auto&) {
    if (number < limit) throw "columns must count up from 8";
    limit = number + 1;
  });
  return limit;
}();

static_assert(
    [] {
      int clashes = 0;
      for_each_table([&]<class Row>() {
        with_table(Row::table, [&]<class Other>() { clashes += !std::is_same_v<Row, Other>; });
      });
      return clashes == 0;
    }(),
    "Two tables have one number.");

}  // namespace gpuwhy::recording

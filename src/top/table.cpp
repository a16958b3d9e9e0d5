#include "top/table.hpp"

#include <algorithm>

namespace gpuwhy::top {
namespace {

struct Placed {
  std::size_t index;
  int width;
  int wanted;
};

int width_with_gaps(const std::vector<Placed>& placed, int gap) {
  int sum = -gap;
  for (const Placed& column : placed) sum += column.width + gap;
  return sum;
}

std::vector<Placed> columns_that_fit(const std::vector<Column>& columns,
                                     const std::vector<Lines>& rows, int width) {
  std::vector<Placed> placed;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const Column& column = columns[index];
    int wanted = 0;
    for (const Lines& row : rows) wanted = std::max(wanted, row.at(index).width());
    if (wanted == 0) continue;
    wanted = std::max({wanted, column.steady_width, Line{column.title}.width()});
    placed.push_back(
        {index, column.shortest != 0 ? std::min(wanted, column.shortest) : wanted, wanted});
  }
  while (placed.size() > 1 && width_with_gaps(placed, 1) > width) {
    placed.erase(std::max_element(placed.begin(), placed.end(), [&](auto& first, auto& second) {
      return columns[first.index].rank < columns[second.index].rank;
    }));
  }
  return placed;
}

/// Gives the columns that were cut a cell each in turn.
void share_out(std::vector<Placed>& placed, int spare) {
  for (int before = 0; spare > 0 && spare != before;) {
    before = spare;
    for (Placed& column : placed) {
      if (spare == 0 || column.width == column.wanted) continue;
      ++column.width;
      --spare;
    }
  }
}

}  // namespace

Lines lay_out_table(const std::vector<Column>& columns, const std::vector<Lines>& rows, int width) {
  std::vector<Placed> placed = columns_that_fit(columns, rows, width);
  const int gap = width_with_gaps(placed, 2) <= width ? 2 : 1;
  share_out(placed, width - width_with_gaps(placed, gap));

  const auto line_of = [&](const Lines& cells) {
    Line line;
    int start = 0;
    for (const Placed& column : placed) {
      Line cell = cells[column.index];
      cell.cut_to(column.width);
      line.pad_to(start + (columns[column.index].right_aligned ? column.width - cell.width() : 0));
      line.add(cell);
      start += column.width + gap;
    }
    return line.cut_to(width);
  };
  Lines titles;
  for (const Column& column : columns) titles.emplace_back(column.title);
  Lines lines{line_of(titles).paint(Ink::strong)};
  for (const Lines& row : rows) lines.push_back(line_of(row));
  return lines;
}

}  // namespace gpuwhy::top

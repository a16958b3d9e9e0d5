#pragma once

#include <string>
#include <vector>

#include "top/line.hpp"

namespace gpuwhy::top {

struct Column {
  std::string title;
  bool right_aligned = false;
  /// Where the width runs out, the columns of the highest rank go first.
  int rank = 0;
  /// The usual width of its figures, so that it stays in place while they change.
  int steady_width = 0;
  /// If not 0, it is cut to this width before any column goes.
  int shortest = 0;
};

/// A line of titles and a line for each row, within `width`. A column of empty cells is left out.
Lines lay_out_table(const std::vector<Column>& columns, const std::vector<Lines>& rows, int width);

}  // namespace gpuwhy::top

#pragma once

#include <algorithm>
#include <array>
#include <vector>

namespace gpuwhy {

/// Of an even number, the lower of the middle two. Zeros if there are no rows.
template <std::size_t Columns>
std::array<double, Columns> column_medians(std::vector<std::array<double, Columns>> rows) {
  std::array<double, Columns> medians{};
  if (rows.empty()) return medians;
  const auto middle = rows.begin() + (std::ssize(rows) - 1) / 2;
  for (std::size_t i = 0; i < Columns; ++i) {
    std::ranges::nth_element(rows, middle, {}, [i](const auto& row) { return row[i]; });
    medians[i] = (*middle)[i];
  }
  return medians;
}

}  // namespace gpuwhy

#include "render/report/failure_wording.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/lists.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

FailureRow failure_row(const RankPlace& stand) {
  std::vector<int> sorted = stand.ranks;
  std::ranges::sort(sorted);
  NumberList ranks;
  for (const int rank : sorted) ranks.add(rank);
  const char* noun = sorted.size() == 1 ? "rank" : "ranks";
  return {sorted.empty() ? stand.state : fmt::format("{} {}: {}", noun, ranks.text(3), stand.state),
          {.where = stand.where, .source = stand.source, .inside = stand.inside}};
}

}  // namespace

std::vector<FailureRow> failure_rows(const Failure& failure, std::size_t most) {
  std::vector<FailureRow> rows;
  rows.reserve(failure.ranks.size());
  for (const RankPlace& each : failure.ranks) rows.push_back(failure_row(each));
  for (const RankPlace& each : failure.threads) {
    if (!each.source.empty() || each.where == failure.where) rows.push_back(failure_row(each));
  }
  if (const std::size_t all = rows.size(); all > most + 1) {
    rows.resize(most);
    rows.push_back({fmt::format("and {} more places", all - most)});
  }
  return rows;
}

std::string one_line(const FailureRow& row) {
  if (row.place.where.empty()) return printable(row.who);
  const std::string line = fmt::format("{}, at {}  {}", row.who, row.place.where, row.place.source);
  return printable(trim(line));
}

}  // namespace gpuwhy

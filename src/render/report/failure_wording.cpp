#include "render/report/failure_wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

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

void add_kernel_rows(const Failure& failure, std::size_t most, std::vector<FailureRow>& rows) {
  constexpr std::size_t widest_name = 100;
  const std::size_t all = failure.kernels.size();
  const std::size_t shown = all > most ? most - std::min<std::size_t>(most, 1) : all;
  for (const UnfinishedKernel& kernel : std::span{failure.kernels}.first(shown)) {
    rows.push_back({fmt::format("{}: {}", failure.are_kernels_candidates ? "candidate" : "kernel",
                                shorten(printable(kernel.name), widest_name)),
                    {.where = kernel.where, .source = kernel.source, .inside = kernel.inside}});
  }
  if (shown < all) rows.push_back({fmt::format("and {} more, in the JSON report", all - shown)});
}

}  // namespace

std::vector<FailureRow> failure_rows(const Failure& failure, std::size_t most) {
  std::vector<FailureRow> rows;
  rows.reserve(failure.ranks.size());
  // A fault's kernel matters more than where it was noticed, and a hang's ranks more than either.
  const bool kernels_lead = failure.kind != "hang";
  const std::size_t kernel_room = most - std::min(most / 2, failure.ranks.size());
  if (kernels_lead) add_kernel_rows(failure, kernel_room, rows);
  for (const RankPlace& each : failure.ranks) rows.push_back(failure_row(each));
  if (!kernels_lead) add_kernel_rows(failure, kernel_room, rows);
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

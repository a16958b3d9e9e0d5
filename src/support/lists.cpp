#include "support/lists.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "support/units.hpp"

namespace gpuwhy {

std::string format_list(const std::vector<std::string>& names) {
  if (names.size() < 2) return names.empty() ? "" : names[0];
  const std::size_t before_last = std::min<std::size_t>(3, names.size() - 1);
  const std::size_t rest = names.size() - before_last;
  return fmt::format("{} and {}", fmt::join(std::span{names}.first(before_last), ", "),
                     rest == 1 ? names.back() : format_whole(rest) + " more");
}

void NumberList::add(std::int64_t first, std::int64_t last) {
  if (last < first) return;
  if (ranges_.empty() || first > ranges_.back().second + 1) ranges_.emplace_back(first, last);
  ranges_.back().second = last;
}

std::uint64_t NumberList::size() const {
  std::uint64_t count = 0;
  for (const auto& [first, last] : ranges_) count += last - first + 1;
  return count;
}

std::string NumberList::text(std::size_t most_ranges) const {
  std::string text;
  std::uint64_t rest = size();
  for (const auto& [first, last] :
       std::span{ranges_}.first(std::min(most_ranges, ranges_.size()))) {
    text += fmt::format("{}{}", text.empty() ? "" : ", ", first);
    if (last > first) text += fmt::format("-{}", last);
    rest -= last - first + 1;
  }
  return rest > 0 ? fmt::format("{} and {} more", text, format_whole(rest)) : text;
}

std::string NumberList::text_within(std::size_t columns) const {
  std::size_t ranges = std::min(ranges_.size(), columns);
  while (ranges > 1 && text(ranges).size() > columns) --ranges;
  return text(ranges);
}

}  // namespace gpuwhy

#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

// Lists that stay short in a sentence or a table, however many items they have.
namespace gpuwhy {

/// "a", "a and b", "a, b and c" or "a, b, c and 12 more".
std::string format_list(const std::vector<std::string>& names);

/// Numbers such as ranks, held as ranges.
class NumberList {
 public:
  /// Adds those from `first` to `last`, if there are any. Numbers come in rising order.
  void add(std::int64_t first, std::int64_t last);
  void add(std::int64_t number) { add(number, number); }

  std::uint64_t size() const;

  /// "0-7, 9", or beyond `most_ranges` "0-7, 9 and 30 more".
  std::string text(std::size_t most_ranges = 6) const;
  /// The same with as many ranges as fit in `columns`, and at least one.
  std::string text_within(std::size_t columns) const;

 private:
  std::vector<std::pair<std::int64_t, std::int64_t>> ranges_;
};

}  // namespace gpuwhy

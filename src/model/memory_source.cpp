#include "model/memory_source.hpp"

#include <algorithm>
#include <utility>

namespace gpuwhy {
namespace {

template <class Row>
class WholeTable final : public RowStream<Row> {
 public:
  explicit WholeTable(std::span<const Row> rows) : rows_{rows} {}
  std::span<const Row> next() override { return std::exchange(rows_, {}); }

 private:
  std::span<const Row> rows_;
};

class MemorySource final : public EventSource {
 public:
  explicit MemorySource(EventTables tables) : tables_{std::move(tables)} {}

  const Catalog& catalog() const override { return tables_.catalog; }

  std::unique_ptr<AnyRowStream> open(TableNumber table, Interval time) const override {
    std::unique_ptr<AnyRowStream> stream;
    with_table(table, [&]<class Row>() {
      const std::vector<Row>& rows = tables_.rows<Row>();
      const auto last = std::ranges::upper_bound(rows, time.end, {}, &Row::start);
      const auto first = std::find_if(rows.begin(), last,
                                      [&](const Row& row) { return end_of(row) >= time.start; });
      stream = std::make_unique<WholeTable<Row>>(std::span<const Row>{first, last});
    });
    return stream;
  }

 private:
  EventTables tables_;
};

}  // namespace

std::unique_ptr<EventSource> make_memory_source(EventTables tables) {
  for_each_table(
      [&]<class Row>() { std::ranges::stable_sort(tables.rows<Row>(), {}, &Row::start); });
  return std::make_unique<MemorySource>(std::move(tables));
}

}  // namespace gpuwhy

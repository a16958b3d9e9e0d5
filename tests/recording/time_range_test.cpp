#include "recording/columns.hpp"
#include "recording/json_traces.hpp"
#include "recording/random_run.hpp"
#include "support/output_file.hpp"

namespace gpuwhy {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(TimeRange, OfARecordingGivesTheRowsThatReachIntoIt) {
  const testing::TemporaryFolder folder;
  for (const bool shuffled : {false, true}) {
    const RandomRun run{3, 20, 30, shuffled};
    replace_file(folder / "run", run.bytes);
    const auto source = open_events(folder / "run");
    const std::vector<GpuOp> ops = all_rows(source->rows<GpuOp>(), source->catalog());
    const Nanos middle = ops.at(ops.size() / 2).start;
    for (const Interval time : {Interval{ops.at(ops.size() / 3).start, middle},
                                Interval{middle, middle}, Interval{-max_time, ops.front().start},
                                Interval{ops.back().end, max_time}, Interval{max_time, max_time}}) {
      for_each_table([&]<class Row>() {
        std::vector<Row> expected = all_rows(source->rows<Row>(), source->catalog());
        std::erase_if(expected, [time](const Row& row) {
          return row.start > time.end || end_of(row) < time.start;
        });
        EXPECT_TRUE(all_rows(source->rows<Row>(time), source->catalog()) == expected)
            << "table " << Row::table << " from " << time.start;
      });
    }
  }
}

TEST(TimeRange, OfARecordingIncludesALongRowOfAnEarlyChunk) {
  const testing::TemporaryFolder folder;
  RecordingWriter writer{create_file(folder / "run"), {}};
  writer.add_process({});
  for (const Range& range : {Range{0, 1000}, Range{10, 20}, Range{500, 510}, Range{900, 910}}) {
    writer.append_row(range);
    writer.flush();
  }
  writer.finish({});
  const auto source = open_events(folder / "run");
  EXPECT_THAT(all_rows(source->rows<Range>({510, 899}), source->catalog()),
              ElementsAre(Range{0, 1000}, Range{500, 510}));
}

TEST(TimeRange, OfAnImportedTraceIncludesBothEnds) {
  const testing::TemporaryFolder folder;
  replace_file(folder / "trace",
               json_trace({json_kernel("long", 0, 100), json_kernel("before", 1, 8),
                           json_kernel("ends", 5, 5), json_kernel("starts", 20, 5),
                           json_kernel("after", 21, 5)}));
  const auto source = open_events(folder / "trace");
  const auto names_in = [&](Nanos start, Nanos end) {
    const Interval time{start * microsecond, end * microsecond};
    return names_of(all_rows(source->rows<GpuOp>(time), source->catalog()), source->catalog());
  };
  EXPECT_THAT(names_in(10, 20), ElementsAre("long", "ends", "starts"));
  EXPECT_THAT(names_in(101, 200), IsEmpty());
  EXPECT_THAT(names_in(-9, -1), IsEmpty());
}

template <unsigned... Numbers>
struct RowWithColumns {
  int value = 0;

  static constexpr void columns([[maybe_unused]] auto& row, [[maybe_unused]] auto column) {
    (column(Numbers, row.value), ...);
  }
};

TEST(ColumnLimit, IsOneMoreThanTheHighestColumn) {
  EXPECT_EQ(recording::column_limit<RowWithColumns<>>, recording::first_declared_column);
  EXPECT_EQ((recording::column_limit<RowWithColumns<8, 9>>), 10);
  EXPECT_EQ((recording::column_limit<RowWithColumns<8, 31, 32, 70>>), 71);
  for_each_table([]<class Row>() {
    const Row row;
    Row::columns(row, [](unsigned number, const auto&) {
      EXPECT_LT(number, recording::column_limit<Row>) << "table " << Row::table;
    });
  });
}

}  // namespace
}  // namespace gpuwhy

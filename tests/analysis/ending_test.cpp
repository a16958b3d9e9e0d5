#include "analysis/failures/ending.hpp"

#include <gmock/gmock.h>

#include "analysis/simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

/// Counts the stack samples that are taken from it.
class SampleCountingSource final : public EventSource {
 public:
  explicit SampleCountingSource(std::unique_ptr<EventSource> source) : source_{std::move(source)} {}

  const Catalog& catalog() const override { return source_->catalog(); }

  std::unique_ptr<AnyRowStream> open(TableNumber table, Interval time) const override {
    struct OneByOne final : RowStream<StackSample> {
      OneByOne(Rows<StackSample> all, std::size_t& count) : rows{std::move(all)}, count{count} {}
      std::span<const StackSample> next() override {
        const StackSample* row = rows.next();
        ++count;
        return {row, row != nullptr ? 1U : 0U};
      }
      Cursor<StackSample> rows;
      std::size_t& count;
    };
    if (table != StackSample::table) return source_->open(table, time);
    return std::make_unique<OneByOne>(source_->rows<StackSample>(time), samples_read);
  }

  mutable std::size_t samples_read = 0;

 private:
  std::unique_ptr<EventSource> source_;
};

TEST(Ending, OfALongJobNeedsFewOfItsSamples) {
  SimulatedJob job;
  job.at(5).work(2000 * second);
  const Nanos silent = job.now();
  for (Nanos length = second; length <= 40 * second; length += second) {
    job.at(9).work(second);
    job.tables.rows<Silence>().push_back(
        {.start = silent + length, .length = length, .limit = 30 * second, .has_launched = true});
  }
  job.tables.catalog.end = RunEnd{job.now(), 143, 15};
  const SampleCountingSource source{job.source()};
  const Ending ending = read_ending(source);
  ASSERT_TRUE(ending.is_hang());
  EXPECT_EQ(ending.launchers.at(0).place.where, "train.py:9");
  EXPECT_LT(source.samples_read, job.tables.rows<StackSample>().size() / 2);
}

}  // namespace
}  // namespace gpuwhy::testing

#include "recording/json_traces.hpp"

namespace gpuwhy {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr double an_hour_us = 3600e6;

/// Five launches of a kernel that takes 1 ms, 10 ms apart. One of them has other times.
EventTables read_with_odd_kernel(double base, int odd, double start, double duration,
                                 std::vector<std::string> events = {}) {
  for (int id = 1; id <= 5; ++id) {
    const double launch = base + id * 10'000;
    events.push_back(json_call("cudaLaunchKernel", launch, 5, id));
    events.push_back(id == odd ? json_kernel("k", start, duration, id)
                               : json_kernel("k", launch + 10, 1000, id));
  }
  return read_bytes(json_trace(events));
}

Nanos longest_op(const EventTables& read) {
  Nanos longest = 0;
  for (const GpuOp& op : read.rows<GpuOp>()) longest = std::max(longest, op.end - op.start);
  return longest;
}

TEST(ImpossibleTimes, AreLeftOutAndCounted) {
  const std::array<double, 3> cases[] = {{an_hour_us, 0, 0},
                                         {0, 0, 0},
                                         {an_hour_us, 0, an_hour_us + 31'000},
                                         {0, 0, 31'000},
                                         {an_hour_us, 17, 1000},
                                         {an_hour_us, 2 * an_hour_us, 1000},
                                         {an_hour_us, an_hour_us + 30'010, -5}};
  for (const auto& [base, start, duration] : cases) {
    SCOPED_TRACE(fmt::format("{} {} {}", base, start, duration));
    const EventTables read = read_with_odd_kernel(base, 3, start, duration);
    ASSERT_EQ(read.rows<GpuOp>().size(), 4);
    EXPECT_EQ(read.rows<GpuOp>().back().end, 41'010 * microsecond);
    EXPECT_EQ(read.rows<Hole>().at(0).lost_records, 1);
    EXPECT_THAT(note_ids(read.catalog), ElementsAre("invalid-events"));
  }
}

TEST(ImpossibleTimes, AreLeftOutEvenIfTheyAreMost) {
  std::vector<std::string> zeros(20, json_kernel("k", 0, 0));
  zeros.push_back(json_event("cpu_op", "aten::mm", 0, 3));
  const EventTables read = read_with_odd_kernel(1.7e15, 0, 0, 0, zeros);
  EXPECT_EQ(read.rows<GpuOp>().size(), 5);
  EXPECT_THAT(read.catalog.notes.at(0).text, HasSubstr("20 GPU operations and 1 host event"));
}

TEST(ImpossibleTimes, OfAllOperationsAreRefused) {
  EXPECT_THAT(refusal_of(json_trace({json_kernel("k", 0, 0), json_kernel("k", 5, -1)})),
              HasSubstr("2 GPU operations, but none with a valid time"));
}

TEST(ImpossibleTimes, AreNotThoseOfAGpuWithItsOwnClock) {
  for (const double offset : {-an_hour_us, an_hour_us}) {
    const double base = 2 * an_hour_us;
    const EventTables read = read_bytes(json_trace(
        {json_call("cudaLaunchKernel", base, 1, 1), json_kernel("k", base + offset, 1, 1)}));
    EXPECT_EQ(read.rows<GpuOp>().size(), 1);
  }
}

TEST(OverlongOps, GetTheirUsualDuration) {
  const std::string sync = json_call("cudaDeviceSynchronize", 50'006, 2000, 6);
  for (const EventTables& read : {read_with_odd_kernel(0, 2, 20'010, 25'000),
                                  read_with_odd_kernel(0, 5, 50'010, 25'000, {sync}),
                                  read_with_odd_kernel(0, 5, 50'010, an_hour_us)}) {
    EXPECT_EQ(read.rows<GpuOp>().size(), 5);
    EXPECT_EQ(longest_op(read), millisecond);
    EXPECT_THAT(note_ids(read.catalog), ElementsAre("impossible-durations"));
  }
}

TEST(OverlongOps, ThatRanOnceEndWhenTheirStreamGoesOn) {
  const EventTables read = read_with_odd_kernel(0, 0, 0, 0, {json_kernel("once", 8010, 1e6)});
  EXPECT_EQ(longest_op(read), 2 * millisecond);
}

TEST(OverlongOps, AreNotThoseThatMayBeTrue) {
  const std::string on_other_stream =
      json_event("kernel", "k", 5, 60'000, "", R"("pid":0,"tid":9)");
  const std::string without_stream = json_event("kernel", "k", 5, 60'000, "", R"("pid":0)");
  const std::string graph_node = json_kernel("node", 50'005, 20'000, 5);
  const std::string waited_for = json_call("cudaDeviceSynchronize", 50'006, an_hour_us + 9, 6);
  for (const EventTables& read :
       {read_with_odd_kernel(0, 0, 0, 0, {on_other_stream}),
        read_with_odd_kernel(0, 0, 0, 0,
                             {without_stream, json_event("kernel", "k", 9, 1, "", R"("pid":0)")}),
        read_with_odd_kernel(0, 0, 0, 0, {graph_node}),
        read_with_odd_kernel(0, 0, 0, 0, {json_kernel("solve", 60'000, an_hour_us)}),
        read_with_odd_kernel(0, 2, 20'010, 10'500),
        read_with_odd_kernel(0, 5, 50'010, an_hour_us, {waited_for})}) {
    EXPECT_THAT(note_ids(read.catalog), IsEmpty());
  }
}

}  // namespace
}  // namespace gpuwhy

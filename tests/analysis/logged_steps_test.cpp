#include <gtest/gtest.h>

#include "analysis/simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

/// Steps of 20 launches, 20 ms on the GPU and 25 ms in all, whose logged lengths come round.
Steps steps_with_log(std::initializer_list<Nanos> lengths_ms, std::uint32_t launches = 20) {
  SimulatedJob job;
  job.in_windows(317, 4009).repeat(2000, [](SimulatedJob& own) {
    own.work(5 * millisecond);
    for (int layer = 0; layer < 20; ++layer) own.kernel(layer == 0 ? "embed" : "gemm", millisecond);
    own.sync();
  });
  for (Nanos time = 5 * second; time < job.now() - 5 * second;) {
    for (const Nanos length : lengths_ms) {
      const Nanos start = std::exchange(time, time + length * millisecond);
      job.tables.rows<LoggedStep>().push_back({start, time, launches, 1});
    }
  }
  return job.report().steps.value_or(Steps{});
}

TEST(LoggedSteps, GiveTheTailThatTheWindowsMissed) {
  const Steps steps = steps_with_log({24, 24, 24, 24, 24, 24, 24, 24, 24, 34});
  EXPECT_GT(steps.logged_count, 1500U);
  EXPECT_DOUBLE_EQ(steps.median_s, 0.024);
  EXPECT_DOUBLE_EQ(steps.p95_s, 0.034);
  EXPECT_DOUBLE_EQ(steps.slowest.at(0).duration_s, 0.034);
  EXPECT_EQ(steps.slowest.at(0).cause, IdleCause::unknown);
}

TEST(LoggedSteps, AreLeftOutWhereTheHostRunsAheadOrCountsAnotherLoop) {
  for (const Steps& steps : {steps_with_log({2, 2, 2, 94}), steps_with_log({100}, 80)}) {
    EXPECT_FALSE(steps.logged_count);
    EXPECT_NEAR(steps.p95_s, 0.025, 0.001);
  }
}

TEST(LoggedSteps, GiveAShortRunItsPaceEvenIfTheHostRanAheadForAFew) {
  SimulatedJob job;
  job.in_windows(400, 4009).repeat(80, [](SimulatedJob& own) {
    for (int layer = 0; layer < 20; ++layer) own.kernel(layer == 0 ? "embed" : "gemm", millisecond);
    own.sync();
  });
  auto& rows = job.tables.rows<LoggedStep>();
  for (Nanos time = job.now() / 3; rows.size() < 40;) {
    const Nanos start =
        std::exchange(time, time + (rows.size() < 2 ? 2'000 : 19'900) * microsecond);
    rows.push_back({start, time, 20, 1});
  }
  EXPECT_NEAR(job.report().steps.value().mean_s, 0.0199, 0.00005);
}

}  // namespace
}  // namespace gpuwhy::testing

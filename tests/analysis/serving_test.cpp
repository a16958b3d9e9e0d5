#include <gmock/gmock.h>

#include "render/report/serving_rows.hpp"
#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

void await_request(SimulatedJob& job, Nanos time) {
  job.at(9).into("asyncio/base_events.py", "_run_once").into("selectors.py", "select").work(time);
  job.at(30);
}

/// Six kernels of `time` each, and a read-back.
void answer(SimulatedJob& job, Nanos time, std::uint32_t blocks = 1024) {
  for (const char* name : {"embed", "norm", "gemm_qkv", "attention", "gemm_out", "argmax"})
    job.kernel(name, time, blocks);
  job.read_back();
}

TEST(Serving, ABatchIsTimedByItselfAlsoWhereSeveralRunInARow) {
  SimulatedJob job;
  for (int i = 0; i < 60; ++i) {
    await_request(job, (20 + i % 7 * 10) * millisecond);
    job.repeat(i % 3 == 0 ? 4 : 1, [](SimulatedJob& run) { answer(run, 2 * millisecond); });
  }
  const Report report = job.report();
  const Serving& serving = report.serving.value();
  EXPECT_NEAR(serving.load, 24.0 / 74, 0.02);
  EXPECT_GT(serving.gpu_utilization, 0.95);
  EXPECT_NEAR(serving.request->median_s, 0.012, 0.0002);
  EXPECT_NEAR(serving.request->p95_s, 0.012, 0.0002);
  EXPECT_FALSE(serving.decode);
  EXPECT_THAT(report.findings, IsEmpty());
}

TEST(Serving, PrefillDecodeAndTheHostsGapAreApart) {
  for (const auto& [spread, period] : {std::pair{0, 0}, {7, 0}, {7, 3001}}) {
    SimulatedJob job;
    job.sampled_between_windows().in_windows(1200, period);
    for (int request = 0; request < 60; ++request) {
      await_request(job, 300 * millisecond);
      answer(job, 5 * millisecond, 65'536);
      job.repeat(20 + request * spread % 31, [](SimulatedJob& run) {
        run.work(400 * microsecond);
        answer(run, 500 * microsecond);
      });
    }
    const Report report = job.report();
    const Serving& serving = report.serving.value();
    EXPECT_NEAR(serving.prefill.value().median_s, 0.0304, 0.0002) << spread;
    EXPECT_NEAR(serving.decode.value().median_s, 0.0034, 0.0001) << spread;
    EXPECT_NEAR(serving.decode_gap.value().median_s, 0.0004, 0.00003) << spread;
    EXPECT_NEAR(serving.request.value().median_s, spread == 0 ? 0.0985 : 0.149, 0.015) << spread;
    EXPECT_EQ(serving_rows(report, 5).back()[0], "host's gap between decode steps");
  }
}

TEST(Serving, TheLoadCountsALullThatNoTraceWindowShows) {
  SimulatedJob job;
  const auto request = [](SimulatedJob& run) {
    await_request(run, 12 * millisecond);
    answer(run, 2 * millisecond);
  };
  await_request(job.sampled_between_windows().in_windows(140, 1400).repeat(500, request),
                24 * second);
  const Report report = job.repeat(500, request).report();
  EXPECT_NEAR(report.serving.value().load, 0.25, 0.02);
  EXPECT_THAT(report.bound, HasSubstr("waits for requests"));
  EXPECT_THAT(report.findings, IsEmpty());
}

TEST(Serving, ALossIsJudgedByTheTimeAtWorkAndPromisesNothing) {
  SimulatedJob job;
  job.repeat(40, [](SimulatedJob& run) {
    await_request(run, 960 * millisecond);
    run.at(31).work(28 * millisecond);
    answer(run, 2 * millisecond);
  });
  const Report report = job.report();
  ASSERT_THAT(finding_ids(report), ElementsAre("host-work"));
  EXPECT_EQ(report.findings[0].place.where, "train.py:31");
  EXPECT_THAT(report.findings[0].evidence,
              ::testing::ContainsRegex("(6[89]|7[012])% of the time in which the job has work"));
  EXPECT_FALSE(report.findings[0].speedup);
}

TEST(Serving, ANotebookThatTrainsGetsOnlyItsLoad) {
  SimulatedJob job;
  job.repeat(5, [](SimulatedJob& run) {
    run.repeat(100, train).sync();
    await_request(run, 3 * second);
  });
  const Report report = job.repeat(100, train).report();
  EXPECT_NEAR(report.serving.value().load, 6.0 / 21, 0.01);
  EXPECT_FALSE(report.serving->request);
  EXPECT_THAT(report.findings, IsEmpty());
}

TEST(Serving, IsAbsentWhereAJobNeverWaits) {
  EXPECT_FALSE(SimulatedJob{}.repeat(50, train).report().serving);
}

}  // namespace
}  // namespace gpuwhy::testing

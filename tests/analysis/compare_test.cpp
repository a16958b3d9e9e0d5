#include "analysis/compare.hpp"

#include <gmock/gmock.h>

#include <random>

#include "gpuwhy/error.hpp"
#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

/// Steps of one kernel, whose time varies by up to `jitter` of itself.
SimulatedJob job_with_steps(double milliseconds, double jitter = 0, int steps = 40) {
  std::mt19937 random{static_cast<unsigned>(milliseconds * 100)};
  SimulatedJob job;
  job.repeat(steps, [&](SimulatedJob& j) {
    const double varied = 1 + jitter * (static_cast<double>(random() % 2001) / 1000 - 1);
    j.kernel("gemm", static_cast<Nanos>(milliseconds * varied * millisecond));
    j.kernel("update", 10 * microsecond);
  });
  return job;
}

TEST(Compare, TakesNoSlowdownByTracingForOneOfTheJob) {
  const auto launches = [](SimulatedJob& job) {
    for (const char* name : {"a", "b", "b", "b"}) job.kernel(name, microsecond);
  };
  SimulatedJob windowed;
  windowed.tracing_cost = 2 * microsecond;
  SimulatedJob whole = windowed;
  const Comparison runs =
      compare(windowed.in_windows(500, 10'000).repeat(50'000, launches).report(),
              whole.repeat(5000, launches).report(), 0.05);
  EXPECT_NEAR(runs.time->change, 0.4, 0.01);
  EXPECT_FALSE(runs.gate->failed);
  EXPECT_EQ(runs.notes.at(0).id, "different-tracing");
}

TEST(Compare, FailsTheGateOnlyForASlowdownOverTheLimit) {
  const Report before = job_with_steps(10).report();
  EXPECT_TRUE(compare(before, job_with_steps(10.8).report(), 0.05).gate->failed);
  EXPECT_FALSE(compare(before, job_with_steps(10.3).report(), 0.05).gate->failed);
  EXPECT_FALSE(compare(before, job_with_steps(5).report(), 0.05).gate->failed);
  EXPECT_FALSE(compare(before, before, 0).gate->failed);
}

TEST(Compare, PassesASlowdownThatCouldBeNoise) {
  Report before = job_with_steps(10, 0.5, 8).report();
  Report after = before;
  after.steps->mean_s *= 1.08;
  const Comparison runs = compare(before, after, 0.05);
  EXPECT_LT(runs.time->low, 0);
  EXPECT_FALSE(runs.gate->failed);
}

TEST(Compare, GivesKernelsForOneStepWhateverTheRunsLengths) {
  const Comparison runs =
      compare(job_with_steps(10, 0, 20).report(), job_with_steps(12, 0, 90).report(), {});
  EXPECT_NEAR(runs.time->change, 0.2, 0.001);
  EXPECT_EQ(runs.kernels[0].name, "gemm");
  EXPECT_DOUBLE_EQ(runs.kernels[0].before.time_s, 0.010);
  EXPECT_DOUBLE_EQ(runs.kernels[0].after.time_s, 0.012);
  EXPECT_DOUBLE_EQ(runs.kernels[0].after.count, 1);
  EXPECT_TRUE(runs.notes.empty());
}

TEST(Compare, ALargerBatchIsFasterByItem) {
  const Comparison runs = compare(job_with_steps(10).report({"", 32, "images"}),
                                  job_with_steps(15).report({"", 64, "images"}), 0.05);
  EXPECT_EQ(runs.time->basis, TimeBasis::item);
  EXPECT_NEAR(runs.time->change, -0.25, 0.001);
}

TEST(Compare, TakesNoTimeByItemFromAReportWithoutThroughput) {
  Report edited = job_with_steps(10).report({"", 32, "images"});
  edited.stats.throughput.reset();
  const Comparison runs = compare(edited, job_with_steps(15).report({"", 64, "images"}), {});
  EXPECT_FALSE(runs.time && runs.time->basis == TimeBasis::item);
}

TEST(Compare, RefusesToGateOnARunThatFailedBeforeItsSteps) {
  SimulatedJob crashed;
  crashed.kernel("init", millisecond);
  crashed.tables.catalog.end = RunEnd{second, 1};
  EXPECT_THROW(compare(job_with_steps(10).report(), crashed.report(), 0.05), InputError);
  EXPECT_FALSE(compare(job_with_steps(10).report(), crashed.report(), {}).time);
}

TEST(Compare, DoubtsTheStepsOnlyWhereMostKernelTimeIsMultiplied) {
  const auto report = [](const std::string& main_kernel, int layers, int checks) {
    const auto step = [&](SimulatedJob& job) {
      job.kernel(main_kernel + " input", 10 * microsecond);
      job.repeat(layers, [&](auto& j) { j.kernel(main_kernel, millisecond); });
      job.repeat(checks, [](auto& j) { j.kernel("check", 10 * microsecond); });
    };
    return SimulatedJob{}.repeat(20, step).report();
  };
  const auto is_doubted = [&](const Report& after) {
    const std::vector<Note> notes = compare(report("fp32", 8, 16), after, std::nullopt).notes;
    return std::any_of(notes.begin(), notes.end(),
                       [](const Note& note) { return note.id == "different-steps"; });
  };
  EXPECT_TRUE(is_doubted(report("fp32", 2, 4)));
  EXPECT_FALSE(is_doubted(report("bf16", 8, 1)));
}

TEST(Compare, SaysWhereTheStepsAreNotThoseThatWereAskedFor) {
  const Comparison runs = compare(job_with_steps(10).report({.items_per_step = 32}),
                                  job_with_steps(10).report({.range_name = "misspelt"}), {});
  ASSERT_EQ(runs.notes.size(), 2);
  EXPECT_EQ(runs.notes[0].id, "different-items");
  EXPECT_THAT(runs.notes[1].text, ::testing::StartsWith("Of the second run: No range"));
}

TEST(Compare, GivesAKernelsTimeOnTheGpuThatRanIt) {
  const auto step = [](SimulatedJob& job) {
    job.on_gpu(0).kernel("gemm", 4 * millisecond);
    job.on_gpu(1).kernel("helper", 2 * millisecond);
  };
  const Report report = SimulatedJob{}.repeat(40, step).report();
  const Comparison runs = compare(report, report, {});
  EXPECT_NEAR(runs.kernels.at(0).after.time_s, 0.004, 1e-6);
}

TEST(Compare, TellsTheFaultsOfAnL2PolicyApart) {
  Report before = job_with_steps(10).report();
  Report after = before;
  before.findings = {{"l2-policy", "Refused"}, {"straggler", "Rank 1"}};
  after.findings = {{"l2-policy", "Overflows"}, {"straggler", "Rank 2"}};
  const Comparison runs = compare(before, after, {});
  EXPECT_THAT(runs.fixed_findings, ::testing::ElementsAre("l2-policy"));
  EXPECT_THAT(runs.new_findings, ::testing::ElementsAre("l2-policy"));
}

}  // namespace
}  // namespace gpuwhy::testing

#include <gmock/gmock.h>

#include <random>

#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

TEST(Steps, TheOutermostPeriodIsTheStep) {
  const auto step = [](SimulatedJob& job) {
    job.kernel("embed", millisecond);
    job.repeat(12, train);
  };
  const Report report = SimulatedJob{}.repeat(20, step).report();
  EXPECT_EQ(report.steps->count, 20);
  EXPECT_NEAR(report.steps->mean_s, 0.121, 1e-4);
  EXPECT_EQ(report.steps->source, "kernel-sequence");
  EXPECT_EQ(report.stats.throughput_unit, "steps/s");
}

TEST(Steps, AGraphOfOneKernelIsOneStep) {
  SimulatedJob job;
  job.repeat(2000, [](SimulatedJob& j) { j.kernel("relax", 100 * microsecond); });
  for (GpuOp& op : job.tables.rows<GpuOp>()) {
    op.in_graph = true;
    op.correlation = (op.correlation - 1) / 100 * 100 + 1;
  }
  EXPECT_EQ(job.report().steps->count, 20);
}

TEST(Steps, PausesSetStepsApartUnlessTheyAreAsRareAsTheTracersOwn) {
  const auto steps_with_a_pause_every = [](int kernels) {
    const auto stretch = [&](SimulatedJob& job) {
      job.repeat(kernels, [](SimulatedJob& j) { j.kernel("tick", microsecond); });
      job.work(millisecond);
    };
    return SimulatedJob{}.repeat(7, stretch).report().steps->count;
  };
  EXPECT_EQ(steps_with_a_pause_every(1000), 7);
  EXPECT_EQ(steps_with_a_pause_every(100'000), 700'000);
}

TEST(Steps, GapsThatComeAtRandomSetNoneApart) {
  SimulatedJob job;
  std::mt19937 random{1};
  for (int step = 0; step < 4000; ++step) {
    job.kernel("rows", 50 * microsecond);
    job.kernel("columns", 50 * microsecond);
    job.sync();
    job.work((random() % 30 == 0 ? 300 : 100) * microsecond);
  }
  EXPECT_EQ(job.report().steps->count, 4000);
}

TEST(Steps, NorDoesOneThatIsLittleLongerThanTheRest) {
  SimulatedJob job;
  for (int step = 0; step < 4000; ++step) {
    job.kernel("rows", 50 * microsecond);
    job.kernel("columns", 50 * microsecond);
    job.sync();
    job.work((step % 64 == 0 ? 300 : 140) * microsecond);
  }
  EXPECT_EQ(job.report().steps->count, 4000);
}

TEST(Steps, UploadingWeightsIsStartUp) {
  SimulatedJob job;
  job.repeat(300, [](SimulatedJob& j) { j.upload(64 << 20, true); });
  const Report report = job.repeat(10, train).report();
  EXPECT_EQ(report.steps->count, 10);
  EXPECT_TRUE(report.findings.empty());
}

TEST(Steps, WhereNothingRepeatsThroughputIsInKernels) {
  SimulatedJob job;
  for (int i = 0; i < 50; ++i) job.kernel("k" + std::to_string(i), 10 * millisecond);
  const Report report = job.report();
  EXPECT_FALSE(report.steps);
  EXPECT_EQ(report.stats.throughput_unit, "kernels/s");
  EXPECT_NEAR(*report.stats.throughput, 100, 0.1);
}

TEST(Steps, ARangeOnlySaysWhichLaunchesBelongToAStep) {
  // The host runs far ahead, so its ranges last microseconds.
  const auto two_batches = [](SimulatedJob& job) {
    job.range("iteration 7", [&] { job.repeat(2, train); });
  };
  const Report report = SimulatedJob{}.repeat(30, two_batches).report({"iteration", 512, "tokens"});
  EXPECT_EQ(report.steps->source, "range");
  EXPECT_NEAR(report.steps->mean_s, 0.020, 1e-4);
  EXPECT_NEAR(*report.stats.throughput, 25'600, 20);
  EXPECT_EQ(report.stats.throughput_unit, "tokens/s");
}

TEST(Steps, AMissingRangeIsReported) {
  const Report report = SimulatedJob{}.repeat(30, train).report({"typo"});
  EXPECT_EQ(report.steps->source, "kernel-sequence");
  EXPECT_EQ(report.notes.at(0).id, "no-step-range");
}

TEST(Steps, WarmUpIsStartUp) {
  SimulatedJob job;
  train(job);
  job.call(CallKind::compile, 2 * second);
  const Report report = job.repeat(50, train).report();
  EXPECT_NEAR(report.steps->mean_s, 0.010, 1e-4);
  EXPECT_NEAR(*report.startup_s, 2, 0.01);
  EXPECT_GT(*report.stats.gpu_utilization, 0.99);
  EXPECT_NEAR(to_seconds(report.gpus[0].trace->span.idle[IdleCause::startup]), 1.99, 0.01);
}

TEST(Steps, ACompilersTrialRunsAreNoSteps) {
  SimulatedJob job;
  job.at(5, "jax/_src/compiler.py").repeat(40, [](SimulatedJob& j) {
    j.work(20 * millisecond);
    j.kernel("delay", millisecond);
    j.repeat(9, [](SimulatedJob& k) { k.kernel("candidate", millisecond); });
  });
  job.work(50 * millisecond);
  const Report report = job.repeat(10, train).report();
  EXPECT_EQ(report.steps->count, 10);
  EXPECT_NEAR(report.steps->mean_s, 0.010, 1e-4);
}

TEST(Steps, TheSlowestStepHasItsCauseAndLine) {
  SimulatedJob job;
  job.repeat(60, train).sync();
  job.at(50, "torch/serialization.py").work(300 * millisecond);
  const Steps steps = *job.repeat(40, train).report().steps;
  EXPECT_NEAR(steps.median_s, 0.010, 1e-4);
  EXPECT_NEAR(steps.p95_s, 0.010, 1e-4);
  EXPECT_EQ(steps.slowest[0].number, 60);
  EXPECT_EQ(steps.slowest[0].cause, IdleCause::host_work);
  EXPECT_EQ(steps.slowest[0].place.where, "train.py:50");
  EXPECT_EQ(steps.slowest[0].place.source, "line 50");
}

TEST(Steps, FromRangesKeepTheGpusPaceBesideAPrefetchingStream) {
  const auto step = [](SimulatedJob& job) {
    job.range("step", [&] {
      job.prefetch();
      train(job);
      job.work(3 * millisecond);
    });
  };
  const Report report = SimulatedJob{}.repeat(40, step).report({.range_name = "step"});
  EXPECT_EQ(report.steps->source, "range");
  EXPECT_EQ(report.steps->count, 40);
  EXPECT_NEAR(report.steps->mean_s, 0.010, 1e-4);
}

TEST(Steps, ThatRunOnlyOnASideStreamStillCount) {
  SimulatedJob job;
  job.kernel("set up", second);
  job.sync();
  job.repeat(20, [](SimulatedJob& j) {
    j.range("step", [&] { j.prefetch(); });
    j.work(millisecond);
  });
  EXPECT_EQ(job.report({.range_name = "step"}).steps->count, 20);
}

}  // namespace
}  // namespace gpuwhy::testing

#include <gmock/gmock.h>

#include <set>

#include "model/step_mark.hpp"
#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

/// A job that calls gpuwhy::step.
struct MarkingJob : SimulatedJob {
  StepTotals totals;

  void mark(std::uint64_t items) {
    totals = {totals.steps + 1, totals.items + items};
    const std::size_t calls = tables.rows<HostCall>().size();
    call(CallKind::other, microsecond);
    // Like calls, marks are not kept between windows.
    if (tables.rows<HostCall>().size() == calls) return;
    step_mark::spell(totals, [&](const char* name) { range(name, [&] { work(100); }); });
  }

  /// Steps of two batches and 20 ms, which the kernel sequence would take for two steps.
  MarkingJob& train_steps(int steps, std::uint64_t items) {
    for (int i = 0; i < steps; ++i) {
      repeat(2, train).sync();
      mark(items);
    }
    return *this;
  }
};

TEST(Marks, GiveStepsAndItems) {
  const Report report = MarkingJob{}.train_steps(30, 4096).report();
  EXPECT_EQ(report.steps->source, "mark");
  EXPECT_EQ(report.steps->count, 30);
  EXPECT_NEAR(report.steps->mean_s, 0.020, 1e-4);
  EXPECT_NEAR(*report.stats.throughput * report.steps->mean_s, 4096, 1e-6);
  EXPECT_EQ(report.stats.throughput_unit, "items/s");
  EXPECT_TRUE(report.ranges.empty());
  EXPECT_TRUE(report.notes.empty());
}

TEST(Marks, KeepTheGpusPaceBesideAPrefetchingStream) {
  MarkingJob job;
  for (int i = 0; i < 40; ++i) {
    job.prefetch();
    train(job);
    job.work(3 * millisecond);
    job.mark(8);
  }
  const Report report = job.report();
  EXPECT_EQ(report.steps->source, "mark");
  EXPECT_NEAR(report.steps->mean_s, 0.010, 1e-4);
  EXPECT_NEAR(*report.stats.throughput, 800, 10);
}

TEST(Marks, WithoutItemsGiveSteps) {
  const Report report = MarkingJob{}.train_steps(30, 0).report();
  EXPECT_NEAR(*report.stats.throughput, 50, 0.2);
  EXPECT_EQ(report.stats.throughput_unit, "steps/s");
}

TEST(Marks, ItemsBelongToTheStepThatTheyEndThoughTheHostRunsAhead) {
  MarkingJob job;
  for (int step = 0; step < 40; ++step) {
    const std::uint64_t items = 1000 + step * 7919 % 500;
    job.kernel("work", static_cast<Nanos>(items) * 10 * microsecond);
    job.mark(items);
  }
  EXPECT_NEAR(*job.report().stats.throughput, 100'000, 20);
}

TEST(Marks, WhatComesBeforeAndAfterTheLoopIsNoStep) {
  MarkingJob job;
  job.upload(1 << 20);
  job.work(second);
  job.train_steps(11, 100).kernel("checkpoint", 50 * millisecond);
  job.train_steps(9, 100).work(5 * second);
  job.kernel("evaluate", millisecond);
  const Steps steps = *job.report().steps;
  EXPECT_EQ(steps.count, 20);
  EXPECT_EQ(steps.slowest[0].number, 12);
  EXPECT_NEAR(steps.slowest[0].duration_s, 0.070, 1e-3);
}

TEST(Marks, TheUsersFlagsWin) {
  MarkingJob job;
  for (int i = 0; i < 10; ++i) job.range("epoch", [&] { job.train_steps(3, 4096); });
  EXPECT_NEAR(*job.report({.items_per_step = 2}).stats.throughput, 100, 0.5);
  EXPECT_EQ(job.report({.item_name = "tokens"}).stats.throughput_unit, "tokens/s");
  const Report by_range = job.report({.range_name = "epoch"});
  EXPECT_EQ(by_range.steps->count, 10);
  EXPECT_EQ(by_range.stats.throughput_unit, "steps/s");
  EXPECT_EQ(by_range.ranges.size(), 1);
}

TEST(Marks, MeasureTheStepsBetweenWindows) {
  // Windows open in mid-step, and see almost only the small steps at the start.
  MarkingJob job;
  job.in_windows(41, 3001).with_credit(600);
  job.train_steps(107, 10).train_steps(2000, 5000);
  const Report report = job.report();
  ASSERT_TRUE(report.trace.extrapolation);
  EXPECT_NEAR(report.steps->mean_s, 0.020, 1e-4);
  EXPECT_NEAR(report.steps->median_s, 0.020, 1e-4);
  EXPECT_NEAR(*report.stats.throughput, 250'000, 1000);
}

TEST(Marks, StepsThatNoWindowHoldsLeaveItToTheKernelSequence) {
  MarkingJob job;
  job.in_windows(200, 701);
  for (int step = 0; step < 30; ++step) {
    job.repeat(100, train).sync();
    job.mark(100);
  }
  const Report report = job.report();
  EXPECT_EQ(report.steps->source, "kernel-sequence");
  EXPECT_EQ(report.stats.throughput_unit, "steps/s");
  EXPECT_EQ(report.notes.at(0).id, "few-step-marks");
}

TEST(Marks, AStepWhoseStartWasLostIsNotTimed) {
  MarkingJob job;
  job.train_steps(10, 100);
  const Interval lost{job.now(), job.now() + 10 * millisecond};
  job.train_steps(10, 100);
  std::erase_if(job.tables.rows<GpuOp>(), [&](const GpuOp& op) { return lost.contains(op.start); });
  job.tables.rows<Hole>().push_back({lost.start, lost.end, 3});
  EXPECT_NEAR(*job.report().stats.throughput, 5000, 20);
}

TEST(Marks, RanksAddUpUnlessOneCannotTell) {
  const auto together = [](const MarkingJob& one, const MarkingJob& other) {
    Analysis analysis;
    analysis.add(*one.source());
    analysis.add(*other.source());
    return analysis.report();
  };
  const MarkingJob first = MarkingJob{}.train_steps(30, 100);
  EXPECT_NEAR(*together(first, MarkingJob{}.train_steps(30, 300)).stats.throughput, 20'000, 80);
  const Report short_of_one = together(first, MarkingJob{}.train_steps(2, 300));
  EXPECT_EQ(short_of_one.stats.throughput_unit, "steps/s");
  EXPECT_EQ(short_of_one.notes.at(0).id, "few-step-marks");
  EXPECT_EQ(together(first, MarkingJob{}).stats.throughput_unit, "steps/s");
  EXPECT_EQ(together(MarkingJob{}, first).stats.throughput_unit, "steps/s");
}

TEST(Marks, APartThatTheTracerRenamedIsNotReadAsZero) {
  MarkingJob job;
  for (std::string& name : job.train_steps(30, 4096).tables.catalog.names) {
    if (name.starts_with("gpuwhy.items+") && name.ends_with("000")) name = "gpuwhy.items+#";
  }
  const Report report = job.report();
  EXPECT_EQ(report.steps->source, "mark");
  EXPECT_EQ(report.stats.throughput_unit, "steps/s");
  EXPECT_EQ(report.notes.at(0).id, "few-step-marks");
}

TEST(Marks, NeedFewNamesHoweverManyTheyAre) {
  std::set<std::string> names;
  for (std::uint64_t step = 1; step <= 100'000; ++step) {
    step_mark::spell({step, step * 0x9E3779B97F4A7C15}, [&](auto name) { names.insert(name); });
  }
  EXPECT_LT(names.size(), 8000);
}

}  // namespace
}  // namespace gpuwhy::testing

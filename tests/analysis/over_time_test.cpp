#include <gmock/gmock.h>

#include <random>

#include "gpuwhy/error.hpp"
#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

Report report_between(const SimulatedJob& job, Nanos from, Nanos to,
                      const StepOptions& steps = {}) {
  Analysis analysis{steps};
  analysis.keep_timeline();
  analysis.narrow_to({from, to});
  analysis.add(*job.source());
  return analysis.report();
}

/// 10 ms on the GPU, after the host has worked at line 10.
std::function<void(SimulatedJob&)> step_after(Nanos host_time) {
  return [host_time](SimulatedJob& job) {
    job.at(10).work(host_time);
    train(job);
    job.read_back();
  };
}

/// Busy for 2 s, and then half busy for 4 s.
SimulatedJob& two_paces(SimulatedJob& job) {
  return job.repeat(200, step_after(0)).repeat(200, step_after(10 * millisecond));
}

TEST(TimeRange, HasTheFiguresAndFindingsOfItsOwnTime) {
  SimulatedJob job;
  const Report early = report_between(two_paces(job), 503 * millisecond, 1500 * millisecond);
  EXPECT_NEAR(early.steps.value().mean_s, 0.010, 0.0001);
  EXPECT_GT(early.stats.gpu_utilization, 0.99);
  EXPECT_TRUE(early.findings.empty());

  const Report late = report_between(job, 3 * second, 5 * second);
  EXPECT_NEAR(late.steps.value().mean_s, 0.020, 0.0001);
  EXPECT_NEAR(late.steps->count, 100, 1);
  EXPECT_NEAR(late.stats.gpu_utilization.value(), 0.5, 0.01);
  EXPECT_EQ(late.findings.at(0).place.where, "train.py:10");
  EXPECT_EQ(late.steady.total, 2 * second);
  EXPECT_EQ(late.wall_s, 2);
  EXPECT_FALSE(late.startup_s);
  EXPECT_EQ(late.phases.front().start_s, 3);
  EXPECT_EQ(late.phases.back().end_s, 5);
}

TEST(TimeRange, PartsAddUpToTheWhole) {
  SimulatedJob job;
  const Nanos whole = two_paces(job).report().gpus.at(0).trace->kernel_ns;
  for (const Nanos cut : {1004 * millisecond, 3333 * millisecond}) {
    EXPECT_EQ(report_between(job, 0, cut).gpus.at(0).trace->kernel_ns +
                  report_between(job, cut, max_time).gpus.at(0).trace->kernel_ns,
              whole);
  }
}

TEST(TimeRange, CountsAStallAtEitherEdgeAndAKernelAcrossBoth) {
  SimulatedJob job;
  job.repeat(100, step_after(0)).at(50).work(4 * second);
  job.repeat(100, step_after(0)).kernel("long", 10 * second);
  for (const Nanos from : {second / 2, 3500 * millisecond}) {
    const Report report = report_between(job, from, from + 2 * second);
    EXPECT_NEAR(report.stats.gpu_utilization.value(), 0.25, 0.01);
    EXPECT_NEAR(report.steady.share(report.steady.idle[IdleCause::host_work]), 0.75, 0.01);
  }
  EXPECT_EQ(report_between(job, 8 * second, 9 * second).stats.gpu_utilization, 1);
  const Report inside = report_between(job, 2 * second, 3 * second);
  EXPECT_FALSE(inside.stats.gpu_utilization);
  EXPECT_EQ(inside.notes.at(0).id, "no-work-in-range");
}

TEST(TimeRange, KnowsTheLaunchesOfAHostThatRanAhead) {
  SimulatedJob job;
  job.repeat(300, [&](SimulatedJob&) { job.range("step", [&] { train(job); }); }).sync();
  const Report report = report_between(job, 1004 * millisecond, 2 * second, {"step"});
  EXPECT_EQ(report.steps.value().source, "range");
  EXPECT_NEAR(report.steps->mean_s, 0.010003, 1e-6);
  EXPECT_EQ(report.lines.at(0).where, "train.py:21");
}

TEST(TimeRange, EstimatesThePausesThatItsEdgesCut) {
  SimulatedJob job;
  job.in_windows(80, 800).repeat(1000, step_after(10 * millisecond));
  for (Nanos from = 2 * second; from < 8 * second; from += 370 * millisecond) {
    const Report report = report_between(job, from, from + 10 * second);
    EXPECT_NEAR(report.stats.gpu_utilization.value(), 0.5, 0.02) << from;
    EXPECT_NEAR(report.steps.value().mean_s, 0.02, 0.0004) << from;
    EXPECT_NEAR(report.kernels.at(0).estimated_count(), 500, 10) << from;
    EXPECT_EQ(report.steady.total, 10 * second);
  }
}

TEST(TimeRange, PlacesPausesInTheGpusTime) {
  SimulatedJob job;
  // The host is up to half a second ahead.
  job.in_windows(90, 900).repeat(40, [&](SimulatedJob&) { job.repeat(50, train).sync(); });
  for (Nanos from = 2 * second; from < 8 * second; from += 130 * millisecond) {
    const Report report = report_between(job, from, from + 10 * second);
    EXPECT_GT(report.stats.gpu_utilization, 0.98) << from;
    EXPECT_NEAR(report.kernels.at(0).estimated_count(), 1000, 100) << from;
  }
}

TEST(TimeRange, HasItsOwnEnergyAndPeakMemory) {
  SimulatedJob job;
  two_paces(job).read_counters({.job_processes = 1});
  for (GpuReading& row : job.tables.rows<GpuReading>()) row.energy_j = 300 * to_seconds(row.start);
  job.tables.rows<MemoryEvent>() = {{0, 100},
                                    {1, 900},
                                    {.start = 2, .bytes = 900, .released = true},
                                    {4 * second, 10},
                                    {5500 * millisecond, 500}};
  const Report report = report_between(job, 3 * second, 5 * second);
  EXPECT_NEAR(report.stats.energy_j.value(), 600, 0.001);
  EXPECT_EQ(report.gpus.at(0).counters.peak_allocated_bytes, 110);
}

TEST(TimeRange, EndsWithTheRun) {
  SimulatedJob job;
  const double wall_s = two_paces(job).report().wall_s.value();
  EXPECT_EQ(report_between(job, 0, max_time).time_range.value().to_s, wall_s);
  EXPECT_THROW(report_between(job, 7 * second, max_time), InputError);
}

TEST(Slowdown, SaysWhenHowMuchAndWhere) {
  SimulatedJob job;
  const Slowdown found = two_paces(job).report().slowdown.value();
  EXPECT_NEAR(found.at_s, 2.01, 0.02);
  EXPECT_FALSE(found.gradual);
  EXPECT_NEAR(found.before_s, 0.010, 0.0001);
  EXPECT_NEAR(found.after_s, 0.020, 0.0001);
  ASSERT_EQ(found.code.lines.size(), 1);
  EXPECT_EQ(found.code.lines[0].where, "train.py:10");
  EXPECT_NEAR(found.code.lines[0].after_s, 0.010, 0.0003);
  EXPECT_TRUE(found.kernels.empty());
}

TEST(Slowdown, NamesTheKernelAndTheClock) {
  SimulatedJob job;
  for (const Nanos time : {6 * millisecond, 9 * millisecond}) {
    job.repeat(200, [&](SimulatedJob&) {
      job.at(20).kernel("forward", 4 * millisecond);
      job.at(21).kernel("backward", time);
      job.read_back();
    });
  }
  job.read_counters({.sm_clock_mhz = 1980, .job_processes = 1});
  for (GpuReading& row : job.tables.rows<GpuReading>()) {
    if (row.start > 2 * second) row.sm_clock_mhz = 1400;
  }
  const Slowdown found = job.report().slowdown.value();
  ASSERT_EQ(found.kernels.size(), 1);
  EXPECT_EQ(found.kernels[0].name, "backward");
  EXPECT_NEAR(found.kernels[0].after, 0.009, 1e-6);
  ASSERT_EQ(found.counters.size(), 1);
  EXPECT_EQ(std::tie(found.counters[0].before, found.counters[0].after), std::tuple(1980, 1400));
}

TEST(Slowdown, IsMeasuredBetweenWindows) {
  SimulatedJob job;
  job.tracing_cost = 200 * microsecond;
  job.in_windows(80, 400).repeat(1050, step_after(millisecond));
  const double changed_s = to_seconds(job.now());
  const Slowdown found = job.repeat(1000, step_after(6 * millisecond)).report().slowdown.value();
  EXPECT_LE(found.earliest_s, changed_s);
  EXPECT_GE(found.at_s, changed_s);
  EXPECT_LT(found.at_s - found.earliest_s, 3.5);
  EXPECT_NEAR(found.before_s, 0.011, 0.0004);
  EXPECT_NEAR(found.after_s, 0.016, 0.0004);
  EXPECT_EQ(found.code.lines.at(0).where, "train.py:10");
}

TEST(Slowdown, MayBeGradualOrLate) {
  SimulatedJob growing;
  for (int i = 0; i < 400; ++i) step_after(i * 25 * microsecond)(growing);
  EXPECT_TRUE(growing.report().slowdown.value().gradual);

  SimulatedJob late;
  late.repeat(1000, step_after(0)).repeat(40, step_after(90 * millisecond));
  EXPECT_NEAR(late.report().slowdown.value().after_s, 0.1, 0.001);
}

TEST(Slowdown, IsNoStallNoWarmUpAndNothingThatPasses) {
  const auto slowdown_of = [](const std::vector<std::pair<int, Nanos>>& parts) {
    SimulatedJob job;
    for (const auto& [steps, host_time] : parts) job.repeat(steps, step_after(host_time));
    return job.report().slowdown;
  };
  constexpr Nanos slow = 10 * millisecond;
  EXPECT_FALSE(slowdown_of({{300, 0}, {1, 20 * second}, {30, 0}}));
  EXPECT_FALSE(slowdown_of({{200, slow}, {200, 0}}));
  EXPECT_FALSE(slowdown_of({{200, 0}, {200, slow}, {100, 0}}));
  EXPECT_FALSE(slowdown_of({{100, 0}, {100, slow}, {100, 0}, {100, slow}, {100, 0}, {100, slow}}));
  EXPECT_FALSE(slowdown_of({{200, 0}, {200, millisecond / 2}}));
  EXPECT_NEAR(slowdown_of({{200, 0}, {100, slow}, {1, 20 * second}, {100, slow}}).value().after_s,
              0.020, 0.0001);
}

TEST(Slowdown, IsToldFromUnevenSteps) {
  std::mt19937 random{1};
  const auto uneven = [&](Nanos least) {
    return [&random, least](SimulatedJob& job) {
      step_after(least + Nanos(random() % 30) * millisecond)(job);
    };
  };
  for (int run = 0; run < 200; ++run)
    EXPECT_FALSE(SimulatedJob{}.repeat(40 + run, uneven(0)).report().slowdown) << run;
  for (int run = 0; run < 10; ++run) {
    EXPECT_TRUE(SimulatedJob{}
                    .repeat(400, uneven(0))
                    .repeat(400, uneven(10 * millisecond))
                    .report()
                    .slowdown)
        << run;
  }
}

}  // namespace
}  // namespace gpuwhy::testing

#include <gtest/gtest.h>

#include <set>
#include <utility>

#include "tracer/windows/budget_schedule.hpp"
#include "tracer/windows/launch_rhythm.hpp"

namespace gpuwhy {
namespace {

/// A job that launches at a steady rate, under a schedule.
struct ScheduledJob {
  BudgetSchedule schedule{0.01, 0};
  Moment now{.wall_time = 1'800'000'000 * second};
  Trigger trigger = schedule.review(now, {});
  bool on = true;
  std::uint64_t traced = 0;
  std::vector<std::uint64_t> windows{0};
  std::uint64_t migrations_per_launch = 0;
  std::uint64_t reviewed = 0;

  void run(Nanos length, Nanos launch_time, RecentWork work) {
    for (const Nanos end = now.time + length; now.time < end;) {
      now = {now.time + launch_time, now.wall_time + launch_time, now.launches + 1};
      traced += on ? 1 : 0;
      windows.back() += on ? 1 : 0;
      if (now.launches >= trigger.launches && now.time >= trigger.time) {
        trigger = schedule.switched(on = !on, now);
        if (on) windows.push_back(0);
      }
      if (now.time % (second / 10) >= launch_time) continue;
      work.migrations = migrations_per_launch * (traced - std::exchange(reviewed, traced));
      trigger = schedule.review(now, work);
    }
  }
};

TEST(BudgetSchedule, TracesAJobWholeForAMinuteIfItsRateFits) {
  ScheduledJob job;
  job.run(60 * second, millisecond, {200});
  EXPECT_EQ(job.traced, job.now.launches);
  job.run(3540 * second, millisecond, {200});
  EXPECT_GE(job.windows.size(), 15);
  EXPECT_LE(job.traced, job.now.launches / 15);
}

TEST(BudgetSchedule, TracesASeldomUsedGpuWholeForGood) {
  ScheduledJob job;
  job.run(3600 * second, 100 * millisecond, {});
  EXPECT_EQ(job.traced, job.now.launches);
}

TEST(BudgetSchedule, OpensAWindowSoonAfterASlowdownButNotAfterOneStall) {
  const auto windows_within_6_s = [](Nanos stall, Nanos launch_time) {
    ScheduledJob job;
    job.run(3600 * second, 100 * microsecond, {200});
    while (job.on || job.trigger.time < job.now.time + 30 * second)
      job.run(10 * second, 100 * microsecond, {200});
    job.run(10 * second, 100 * microsecond, {200});
    const std::size_t before = job.windows.size();
    job.run(stall, stall, {200});
    job.run(6 * second, launch_time, {200});
    return job.windows.size() - before;
  };
  EXPECT_EQ(windows_within_6_s(second, 100 * microsecond), 0);
  EXPECT_EQ(windows_within_6_s(0, 125 * microsecond), 1);
}

TEST(StepLog, KeepsTheSlowestStepAndAFairSampleOfEachLength) {
  wire::StepLog log;
  Nanos time = 0;
  std::uint64_t launch = 1;
  log.add_boundary(time, launch);
  int longer_ones = 0;
  for (int harvest = 0; harvest < 1000; ++harvest) {
    for (const Nanos length : {100, 101, 100, 300, 900, 100})
      log.add_boundary(time += length, launch += 7);
    std::vector<LoggedStep> rows = log.harvest();
    std::ranges::sort(rows, std::greater{}, &LoggedStep::length);
    ASSERT_EQ(rows.size(), 3);
    EXPECT_EQ(rows[0], (LoggedStep{time - 1000, time - 100, 7, 1}));
    EXPECT_EQ(rows[1], (LoggedStep{time - 1300, time - 1000, 7, 1}));
    EXPECT_EQ(rows[2].steps, 4);
    longer_ones += rows[2].length() == 101 ? 1 : 0;
  }
  EXPECT_NEAR(longer_ones, 250, 50);
}

TEST(BudgetSchedule, KeepsToTheBudgetInWindowsOfWholeSteps) {
  for (const std::uint32_t step : {0U, 200U, 3000U}) {
    ScheduledJob job;
    job.run(300 * second, 50 * microsecond, {step});
    EXPECT_GE(job.windows.front(), 20'000);
    EXPECT_GE(job.windows.size(), 10);
    EXPECT_GE(*std::min_element(job.windows.begin(), job.windows.end() - 1), 6 * step);
    EXPECT_LE(job.traced - job.windows.front(), 1.1 * 0.01 * 300 * second / (8 * microsecond));
  }
}

TEST(BudgetSchedule, AttachesCuptiAbout80TimesInAWeek) {
  BudgetSchedule schedule{0.01, 0};
  Moment now{.wall_time = 1'800'000'000 * second};
  schedule.review(now, {.step_launches = 200, .may_detach = true});
  int windows = 0;
  for (; now.time < Nanos{7} * 24 * 3600 * second; ++windows) {
    const Nanos pause = schedule.switched(false, now).time - now.time;
    now = {now.time + pause, now.wall_time + pause, now.launches};
    now.launches = schedule.switched(true, now).launches;
  }
  EXPECT_GT(windows, 60);
  EXPECT_LT(windows, 90);
}

TEST(BudgetSchedule, LeavesMostOfTheBudgetToTheHooks) {
  ScheduledJob job;
  job.run(300 * second, 50 * microsecond, {.step_launches = 200, .may_detach = true});
  const std::uint64_t cost = (job.traced - job.windows.front()) * 8 * microsecond +
                             (job.windows.size() - 1) * 25 * millisecond;
  EXPECT_GE(job.windows.size(), 6);
  EXPECT_LE(cost, 1.1 * 0.002 * 300 * second);
}

TEST(BudgetSchedule, KeepsToTheBudgetWhereEachLaunchFollowsManyOperators) {
  ScheduledJob job;
  job.run(600 * second, millisecond, {.step_launches = 20, .operators_per_launch = 200});
  EXPECT_GE(job.windows.size(), 10);
  EXPECT_LE(job.traced - job.windows.front(), 1.1 * 0.01 * 600 * second / (108 * microsecond));
}

TEST(BudgetSchedule, KeepsToTheBudgetWhereFewLaunchesMoveManyPages) {
  for (const Nanos step : {10 * millisecond, 500 * millisecond}) {
    ScheduledJob job;
    job.migrations_per_launch = step / (10 * microsecond);
    job.run(3600 * second, step, {1});
    EXPECT_GE(job.windows.size(), 10);
    EXPECT_GE(*std::min_element(job.windows.begin() + 1, job.windows.end() - 1), 6);
    EXPECT_LE(job.traced * job.migrations_per_launch * 4 * microsecond, 1.5 * 36 * second);
  }
}

TEST(BudgetSchedule, PaysForSwitchingMigrationsOn) {
  ScheduledJob job;
  job.run(300 * second, 50 * microsecond, {.step_launches = 200, .traces_migrations = true});
  const std::uint64_t cost = (job.traced - job.windows.front()) * 8 * microsecond +
                             (job.windows.size() - 1) * 20 * millisecond;
  EXPECT_GE(job.windows.size(), 10);
  EXPECT_LE(cost, 1.1 * 0.01 * 300 * second);
}

TEST(BudgetSchedule, OpensAWindowAtOnceForAStepThatItHasNotMet) {
  ScheduledJob job;
  job.run(2 * second, 20 * microsecond, {2});
  const std::uint64_t before = job.traced;
  job.run(second, 20 * microsecond, {4000});
  EXPECT_GE(job.traced - before, 6 * 4000);
}

TEST(WindowStarts, FallAnywhereInAStepAndCoincideBetweenPeriods) {
  constexpr Nanos period = Nanos{1} << 31;
  std::set<Nanos> starts;
  std::set<Nanos> phases;
  for (Nanos time = 0; starts.size() < 400;) {
    starts.insert(time = next_window_start(time, period));
    phases.insert(time % (period / 16) * 10 / (period / 16));
  }
  EXPECT_EQ(*starts.rbegin() / period, 399);
  EXPECT_EQ(phases.size(), 10);
  for (Nanos time = 0; (time = next_window_start(time, 8 * period)) < 400 * period;) {
    EXPECT_TRUE(starts.contains(time));
  }
}

void launch_step(LaunchRhythm& rhythm, int layers) {
  rhythm.add(1);
  for (int i = 0; i < 2 * layers; ++i) rhythm.add(2 + i % 2);
  for (int i = 0; i < layers; ++i) rhythm.add(4);
}

TEST(LaunchRhythm, FindsTheStepAroundItsLayersAndFollowsAChange) {
  wire::LaunchTotals totals{};
  LaunchRhythm rhythm{totals};
  EXPECT_EQ(rhythm.step_launches(), 0);
  for (const int layers : {100, 10}) {
    for (int step = 0; step < 4; ++step) launch_step(rhythm, layers);
    EXPECT_EQ(rhythm.step_launches(), 3 * layers + 1);
  }
}

TEST(LaunchRhythm, TakesNoEpochForAStep) {
  wire::LaunchTotals totals{};
  LaunchRhythm rhythm{totals};
  for (int step = 1; step <= 4000; ++step) {
    launch_step(rhythm, 10);
    if (step % 1000 == 0) rhythm.add(5);
  }
  EXPECT_EQ(rhythm.step_launches(), 31);
}

}  // namespace
}  // namespace gpuwhy

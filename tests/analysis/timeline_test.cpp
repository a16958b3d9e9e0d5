#include "model/timeline.hpp"

#include <gmock/gmock.h>

#include "analysis/simulated_job.hpp"
#include "render/report/report_json.hpp"

namespace gpuwhy::testing {
namespace {

using ::testing::ElementsAre;

Report with_timeline(const std::vector<EventTables>& files, const timeline::Limits& limits = {}) {
  Analysis analysis;
  analysis.keep_timeline(limits);
  for (const EventTables& file : files) analysis.add(*make_memory_source(file));
  return analysis.report();
}

void load_and_train(SimulatedJob& job, Nanos loading) {
  job.range("load", [&] { job.at(10, "torch/utils/data/dataloader.py").work(loading); });
  job.at(11).upload(1 << 20);
  train(job);
  job.sync();
}

SimulatedJob job_with_slow_loader(int steps) {
  SimulatedJob job;
  return job.repeat(steps, [](SimulatedJob& each) { load_and_train(each, 30 * millisecond); });
}

TimeSplit sum_of_bins(const timeline::Overview& gpu) {
  TimeSplit sum;
  for (const TimeSplit& bin : gpu.bins) sum += bin;
  return sum;
}

bool is_in_detail(const timeline::File& file, Interval time) {
  return std::any_of(file.detail.windows.begin(), file.detail.windows.end(), [&](Interval window) {
    return window.start <= time.start && window.end >= time.end;
  });
}

template <class Rows>
std::vector<Nanos> starts_in_windows(const Rows& rows, const std::vector<Interval>& windows) {
  std::vector<Nanos> starts;
  for (const auto& row : rows) {
    const auto holds = [&](Interval time) { return row.end >= time.start && row.start < time.end; };
    if (std::any_of(windows.begin(), windows.end(), holds)) starts.push_back(row.start);
  }
  return starts;
}

TEST(Timeline, IsKeptOnlyWhenAskedForAndChangesNoFigure) {
  const SimulatedJob job = job_with_slow_loader(20);
  EXPECT_EQ(job.report().timeline, nullptr);
  EXPECT_EQ(report_json(with_timeline({job.recorded()})), report_json(job.report()));
}

TEST(Timeline, BinsAddUpToTheReportsSplit) {
  EventTables file = job_with_slow_loader(20).recorded();
  // A collective that a kernel half hides, and a hole within a gap.
  file.catalog.names.emplace_back("ncclDevKernel_AllReduce");
  const GpuOp last = file.rows<GpuOp>().back();
  file.rows<GpuOp>().push_back({.start = last.end - millisecond / 2,
                                .end = last.end + millisecond,
                                .name = static_cast<NameId>(file.catalog.names.size() - 1)});
  file.rows<Hole>().push_back(
      {file.rows<GpuOp>()[19].end + millisecond, file.rows<GpuOp>()[19].end + 9 * millisecond, 3});

  const Report report = with_timeline({file}, {.bins = 100});
  const TimeSplit& span = report.gpus[0].trace->span;
  const TimeSplit sum = sum_of_bins(report.timeline->files[0].gpus[0]);
  EXPECT_EQ(sum.compute, span.compute);
  EXPECT_EQ(sum.communication, millisecond);
  EXPECT_EQ(sum.copy, span.copy);
  EXPECT_EQ(sum.untraced, 8 * millisecond);
  for (const IdleCauseName& name : idle_causes) {
    EXPECT_NEAR(sum.idle[name.cause], span.idle[name.cause], 200) << name.id;
  }
}

TEST(Timeline, TimeBetweenWindowsIsUntracedAndNeverIdle) {
  SimulatedJob job;
  job.in_windows(30, 300).repeat(400, train);
  const Report report = with_timeline({job.recorded()});
  const timeline::File& file = report.timeline->files[0];
  const TimeSplit sum = sum_of_bins(file.gpus[0]);
  EXPECT_GT(sum.untraced, file.extent.length() * 0.85);
  EXPECT_LT(sum.traced() - sum.busy(), millisecond);
  Nanos untraced = 0;
  for (const timeline::GapPart& gap : file.detail.gaps) untraced += gap.cause ? 0 : gap.length;
  EXPECT_EQ(untraced, sum.untraced);
  EXPECT_FALSE(report.timeline->steps->is_numbered);
}

TEST(Timeline, HoldsAllOfASmallRun) {
  const EventTables events = job_with_slow_loader(20).recorded();
  const Report report = with_timeline({events});
  const timeline::File& file = report.timeline->files[0];
  EXPECT_TRUE(is_in_detail(file, file.extent));
  EXPECT_EQ(file.detail.ops.size(), events.rows<GpuOp>().size());
  EXPECT_EQ(file.detail.calls, events.rows<HostCall>());
  EXPECT_EQ(file.detail.ranges, events.rows<Range>());
}

TEST(Timeline, KeepsToItsLimitsAndHasEveryEventOfItsWindows) {
  SimulatedJob job;
  for (int i = 0; i < 1'000; ++i) load_and_train(job, (i == 900 ? 200 : 30) * millisecond);
  const EventTables events = job.read_counters({.utilization = 0.25}).recorded();
  const Report report = with_timeline(
      {events}, {.detail_rows = 1'000, .bins = 128, .reading_groups = 64, .step_groups = 50});
  const timeline::Run& run = *report.timeline;
  const timeline::File& file = run.files[0];
  const timeline::Detail& detail = file.detail;

  EXPECT_LE(detail.rows(), 1'000U);
  EXPECT_LE(file.gpus[0].bins.size(), 128U);
  EXPECT_LE(file.gpus[0].readings.size(), 64U);
  EXPECT_LE(run.steps->groups.size(), 50U);
  EXPECT_EQ(file.op_count, events.rows<GpuOp>().size());
  const std::vector<Interval> always{file.extent};
  EXPECT_EQ(starts_in_windows(detail.ops, always),
            starts_in_windows(events.rows<GpuOp>(), detail.windows));
  EXPECT_EQ(starts_in_windows(detail.calls, always),
            starts_in_windows(events.rows<HostCall>(), detail.windows));
  EXPECT_TRUE(is_in_detail(file, run.cases.at(0)->time));
  EXPECT_TRUE(is_in_detail(file, run.typical_step->time));
  EXPECT_TRUE(is_in_detail(file, run.slow_steps.at(0).time));
  EXPECT_DOUBLE_EQ(to_seconds(run.slow_steps[0].time.length()),
                   report.steps->slowest[0].duration_s);

  std::uint64_t steps = 0;
  Nanos time = 0;
  for (const timeline::StepGroup& group : run.steps->groups) {
    steps += group.count;
    time += group.time.total;
  }
  EXPECT_EQ(steps, report.steps->timed_count);
  EXPECT_NEAR(to_seconds(time), report.steps->mean_s * double(steps), 1e-6);
}

TEST(Timeline, AFindingsCaseIsTypicalRatherThanTheWorst) {
  SimulatedJob job;
  for (int i = 0; i < 60; ++i) load_and_train(job, (i == 30 ? 400 : i % 5 ? 30 : 2) * millisecond);
  const Report report = with_timeline({job.recorded()});
  ASSERT_THAT(finding_ids(report), ElementsAre("input-stall"));
  EXPECT_NEAR(report.timeline->cases[0]->time.length(), 30 * millisecond, millisecond);
}

TEST(Timeline, AFindingsCaseIsOnTheLineThatItBlames) {
  SimulatedJob job;
  const auto pause_at = [&](std::uint32_t line, Nanos time) {
    job.at(line).work(time);
    job.kernel("after line " + std::to_string(line), millisecond);
    job.sync();
  };
  // The median of all host work lies at line 31.
  job.repeat(20, [&](SimulatedJob&) {
    pause_at(30, 15 * millisecond);
    pause_at(31, 25 * millisecond);
    pause_at(32, 35 * millisecond);
  });
  const Report report = with_timeline({job.recorded()});
  ASSERT_EQ(report.findings.at(0).place.where, "train.py:32");
  EXPECT_NEAR(report.timeline->cases[0]->time.length(), 35 * millisecond, millisecond);
}

TEST(Timeline, AFindingAboutKernelsOpensAtOne) {
  SimulatedJob job;
  job.repeat(20, [](SimulatedJob& each) {
    each.kernel("wide", millisecond);
    each.kernel("narrow", 7 * millisecond, 2);
  });
  const Report report = with_timeline({job.recorded()});
  ASSERT_THAT(finding_ids(report), ElementsAre("small-grid"));
  EXPECT_EQ(report.timeline->cases[0]->time.length(), 7 * millisecond);
}

TEST(Timeline, AMissingReadingIsNotZero) {
  const Report report =
      with_timeline({job_with_slow_loader(20).read_counters({.power_w = 300}).recorded()});
  const timeline::ReadingGroup& group = report.timeline->files[0].gpus[0].readings.at(1);
  EXPECT_EQ(group.values[timeline::power_w].sum, 300);
  EXPECT_EQ(group.values[timeline::sm_active].count, 0U);
}

std::vector<EventTables> ranks_with_a_straggler(int count, int slow_rank) {
  std::vector<EventTables> files;
  for (int rank = 0; rank < count; ++rank) {
    SimulatedJob job;
    job.repeat(100, [&](SimulatedJob& each) {
      if (rank == slow_rank) each.at(30).work(20 * millisecond);
      train(each);
      each.kernel("ncclDevKernel_AllReduce", (rank == slow_rank ? 1 : 21) * millisecond);
      each.sync();
    });
    job.tables.catalog.run = {.started_unix_ns = second + rank * millisecond, .rank = rank};
    files.push_back(job.recorded());
  }
  return files;
}

TEST(Timeline, RanksShareTheLimitsAndAMomentAndTheStragglersCaseIsOnItsGpu) {
  const Report report =
      with_timeline(ranks_with_a_straggler(12, 9), {.detail_rows = 2'000, .bins = 1'200});
  const timeline::Run& run = *report.timeline;
  ASSERT_EQ(report.findings.at(0).id, "straggler");
  EXPECT_EQ(run.cases[0]->gpu, 9U);
  EXPECT_NEAR(run.cases[0]->time.length(), 20 * millisecond, millisecond);
  EXPECT_TRUE(is_in_detail(run.files[9], run.cases[0]->time));
  EXPECT_EQ(run.files[9].offset, 9 * millisecond);

  std::size_t rows = 0;
  for (const timeline::File& file : run.files) {
    rows += file.detail.rows();
    EXPECT_LE(file.gpus[0].bins.size(), 100U);
    EXPECT_EQ(sum_of_bins(file.gpus[0]).compute, 100 * 10 * millisecond);
    const Nanos own_time = run.cases[0]->time.middle() + run.files[9].offset - file.offset;
    EXPECT_TRUE(is_in_detail(file, {own_time, own_time}));
  }
  EXPECT_LE(rows, 2'000U);
}

TEST(Timeline, RanksWhoseClocksDisagreeStartTogether) {
  std::vector<EventTables> files = ranks_with_a_straggler(3, 0);
  files[2].catalog.run.started_unix_ns = 3'600 * second;
  const Report report = with_timeline(files);
  EXPECT_FALSE(report.timeline->shares_a_clock);
  EXPECT_EQ(report.timeline->files[1].offset, 0);
}

TEST(Timeline, ARunWithoutATraceHasOnlyReadings) {
  SimulatedJob job;
  job.work(second);
  const Report report =
      with_timeline({job.read_counters({.utilization = 0.5, .job_processes = 1}).recorded()});
  const timeline::Overview& gpu = report.timeline->files[0].gpus.at(0);
  EXPECT_FALSE(gpu.span);
  EXPECT_TRUE(gpu.bins.empty());
  EXPECT_EQ(gpu.readings.size(), 10U);
}

}  // namespace
}  // namespace gpuwhy::testing

#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "render/report/report_json.hpp"
#include "render/report/report_text.hpp"
#include "simulated_job.hpp"
#include "support/text.hpp"

namespace gpuwhy::testing {
namespace {

Nanos sum_of_parts(const TimeSplit& time) {
  return std::accumulate(time.idle.values.begin(), time.idle.values.end(),
                         time.busy() + time.untraced);
}

/// Rows with no regard for what a real job could do: overlapping, unlaunched, launched too late.
EventTables random_rows(std::mt19937& random) {
  const auto below = [&](std::uint32_t limit) {
    return static_cast<std::uint32_t>(random() % limit);
  };
  const auto time = [&] { return Nanos{below(50'000'000)}; };
  const auto length = [&] { return Nanos{below(2U << below(20))}; };
  EventTables tables;
  tables.catalog.names = {"", "gemm", "ncclKernel", "DataLoader", "ProfilerStep#1"};
  tables.catalog.gpus.resize(2);
  tables.catalog.processes.resize(2);
  for (std::uint32_t i = 1; i <= 300; ++i) {
    const Nanos start = time() / 512 * 512 + i;
    const auto process = static_cast<ProcessId>(below(2));
    tables.rows<GpuOp>().push_back({start,
                                    start + length(),
                                    std::uint64_t{1} << below(24),
                                    1 + below(2),
                                    i,
                                    0,
                                    {},
                                    process,
                                    static_cast<GpuId>(below(2)),
                                    static_cast<OpKind>(below(3)),
                                    static_cast<CopyDirection>(below(4)),
                                    below(2) == 0,
                                    below(4) == 0});
    const Nanos called = start + 512 * (10 - length() / 512);
    tables.rows<HostCall>().push_back(
        {called, called + length(), 0, i, below(2), process, static_cast<CallKind>(below(11))});
    if (i % 10 == 0)
      tables.rows<Range>().push_back({start, start + 9 * length(), 3 + below(2), 0, process});
    if (i % 150 == 0) tables.rows<Hole>().push_back({start, start + length(), 1, process});
  }
  return tables;
}

Report report_of(EventTables tables) {
  Analysis analysis;
  analysis.add(*make_memory_source(std::move(tables)));
  return analysis.report();
}

TEST(TimeSplit, AddsUpForAnyEventsInAnyOrder) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random{seed};
    EventTables tables = random_rows(random);
    const Report report = report_of(tables);
    for (const GpuReport& gpu : report.gpus) {
      for (const TimeSplit& time : {gpu.trace->span, gpu.trace->steady}) {
        ASSERT_EQ(sum_of_parts(time), time.total);
        ASSERT_THAT(time.idle.values, ::testing::Each(::testing::Ge(0)));
      }
    }
    std::shuffle(tables.rows<GpuOp>().begin(), tables.rows<GpuOp>().end(), random);
    std::shuffle(tables.rows<HostCall>().begin(), tables.rows<HostCall>().end(), random);
    ASSERT_EQ(report_json(report_of(tables)), report_json(report));
  }
}

TEST(TimeSplit, IsTheSameWhetherALongRunIsSweptInHalvesOrWhole) {
  const auto step = [](SimulatedJob& job) {
    job.range("load", [&] { job.work(2 * millisecond); });
    job.upload(1 << 20, true);
    job.range("net", [&] {
      job.repeat(500, [](SimulatedJob& j) { j.kernel("layer", 3 * microsecond); });
    });
    job.kernel("ncclDevKernel_AllReduce", 300 * microsecond);
  };
  const std::unique_ptr<EventSource> source = SimulatedJob{}.repeat(2100, step).source();
  Analysis halves;
  Analysis whole;
  whole.keep_timeline();
  halves.add(*source);
  whole.add(*source);
  EXPECT_EQ(report_json(halves.report()), report_json(whole.report()));
}

TEST(TimeSplit, AHoleIsNeverIdle) {
  SimulatedJob job;
  job.repeat(50, train).sync();
  job.tables.rows<Hole>().push_back({job.now(), job.now() + second, 300});
  job.work(second);
  const Report report = job.repeat(50, train).report();
  EXPECT_EQ(report.gpus[0].trace->span.untraced, second);
  EXPECT_GT(*report.stats.gpu_utilization, 0.99);
  EXPECT_NEAR(report.steps->mean_s, 0.010, 1e-4);
  EXPECT_NEAR(*report.trace.coverage, 0.5, 0.01);
  EXPECT_TRUE(report.trace.estimated);
  EXPECT_EQ(report.trace.lost_records, 300);
  EXPECT_TRUE(report.findings.empty());
}

TEST(TimeSplit, OverlappingOperationsCountOnce) {
  EventTables tables = SimulatedJob{}.tables;
  tables.catalog.names = {"", "gemm", "ncclKernel_AllReduce"};
  tables.rows<GpuOp>() = {{.start = 0, .end = 100, .name = 1},
                          {.start = 20, .end = 60, .name = 1},
                          {.start = 70, .end = 150, .name = 2},
                          {.start = 140, .end = 170, .kind = OpKind::copy},
                          {.start = 190, .end = 200, .kind = OpKind::memset}};
  const GpuTrace trace = *report_of(tables).gpus[0].trace;
  EXPECT_EQ(trace.span.total, 200);
  EXPECT_EQ(trace.span.busy(), 180);
  EXPECT_EQ(trace.kernel_ns, 220);
  EXPECT_EQ(trace.comm_ns, 80);
  EXPECT_EQ(trace.overlap_ns, 30);
}

TEST(Counters, LeaveOutMeansThatReachBackBeforeTheSteadyState) {
  SimulatedJob job;
  while (job.now() < 2 * second) job.repeat(1, train).sync();
  job.read_counters({.utilization = 1, .power_w = 700});
  for (GpuReading& reading : job.tables.rows<GpuReading>()) {
    if (reading.start < second) std::tie(reading.utilization, reading.power_w) = std::pair{0, 100};
  }
  const GpuCounters counters = job.report().gpus.at(0).counters;
  EXPECT_EQ(counters.power_w, 700);
  EXPECT_EQ(counters.nvml_utilization, 1);
}

TEST(Counters, AreTheDevicesWhereNvmlListsNoProcess) {
  SimulatedJob job;
  job.work(second);
  job.read_counters({.utilization = 0.5,
                     .memory_used_bytes = 8U << 28,
                     .job_memory_bytes = 0,
                     .job_processes = 0,
                     .other_processes = 0});
  job.tables.rows<GpuReading>()[0].memory_used_bytes = 0;
  const Report report = job.report();
  EXPECT_EQ(report.stats.gpu_utilization, 0.5);
  EXPECT_EQ(report.gpus.at(0).counters.peak_memory_bytes, 8U << 28);
  EXPECT_TRUE(report.gpus[0].counters.memory_is_devices);
  EXPECT_FALSE(report.gpus[0].counters.shared.has_value());
}

TEST(Counters, LeaveOutStartUpWherePidsDoNotMatch) {
  SimulatedJob job;
  job.work(second);
  job.read_counters({.utilization = 0.75, .memory_used_bytes = 8U << 28});
  for (GpuReading& reading : std::span{job.tables.rows<GpuReading>()}.first(4)) {
    reading = {.start = reading.start, .utilization = 0, .memory_used_bytes = 0};
  }
  EXPECT_EQ(job.report().stats.gpu_utilization, 0.75);
}

TEST(ReportText, KeepsToItsWidthAndObeysNoName) {
  SimulatedJob job;
  job.tables.catalog.run.command = {"python", "\x1b[2Jtrain.py", std::string(300, 'x')};
  job.repeat(30, [](SimulatedJob& j) {
    j.range("\x1b]0;title\a", [&] { j.kernel("evil\r\n\x1b[31m" + std::string(300, 'k'), 9000); });
    j.at(10, "torch/utils/data/dataloader.py").work(5 * millisecond);
  });
  for (const std::size_t width : {40, 80, 120}) {
    const std::string text = report_text(job.report(), {width});
    EXPECT_EQ(text.find_first_of("\x1b\r\a"), std::string::npos);
    std::istringstream lines{text};
    for (std::string line; std::getline(lines, line);)
      EXPECT_LE(display_width(line), width) << line;
  }
}

TEST(ReportText, PointsOutABusyGpuWithIdleSms) {
  SimulatedJob job;
  job.kernel("spin", 3 * second, 1);
  job.read_counters({.utilization = 1, .activity_window = second / 10, .activity = {0.007}});
  EXPECT_THAT(report_text(job.report(), {200}),
              ::testing::HasSubstr("busy 100% of the time, but only 0.7% of its SMs"));
}

}  // namespace
}  // namespace gpuwhy::testing

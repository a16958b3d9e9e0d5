#include "recording/thinning/thinning.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <filesystem>

#include "analysis/counters.hpp"
#include "analysis/over_time/running_job.hpp"
#include "analysis/simulated_job.hpp"
#include "recording/open.hpp"
#include "recording/writer.hpp"
#include "run/recording_file.hpp"
#include "support/temporary_folder.hpp"

namespace gpuwhy::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;

Report report_on(const EventSource& source) {
  Analysis analysis;
  analysis.add(source);
  return analysis.report();
}

template <class Row>
std::vector<Row> rows_in(const EventSource& source, Interval time = all_time) {
  std::vector<Row> all;
  for (Cursor rows{source.rows<Row>(time)}; const Row* row = rows.next();) all.push_back(*row);
  return all;
}

std::uint64_t launches_in(const EventSource& source) {
  std::uint64_t launches = rows_in<GpuOp>(source).size();
  for (const Hole& hole : rows_in<Hole>(source)) launches += hole.launches;
  return launches;
}

void layers(SimulatedJob& job, const std::string& kernel, Nanos host_work) {
  job.work(host_work);
  for (int layer = 0; layer < 20; ++layer) job.kernel(layer == 0 ? "embed" : kernel, millisecond);
  job.sync();
}
void training_step(SimulatedJob& job) { layers(job, "backward", 5 * millisecond); }
void slow_step(SimulatedJob& job) { layers(job, "backward", 30 * millisecond); }
void evaluation_step(SimulatedJob& job) { layers(job, "forward", 20 * millisecond); }

class Thinning : public ::testing::Test {
 protected:
  std::unique_ptr<EventSource> thinned(const EventSource& source, std::uint64_t rows) {
    const std::string path = folder / std::to_string(++files_);
    recording::ChunkWriter file{FileDescriptor{::creat(path.c_str(), 0600)}};
    recording::write_thinned(source, {rows, 20 * second}, "for a test.", file);
    return open_events(path);
  }

  void expect_same_totals(const EventSource& whole, const EventSource& thin) {
    EXPECT_LT(rows_in<GpuOp>(thin).size() * 2, rows_in<GpuOp>(whole).size());
    EXPECT_EQ(launches_in(thin), launches_in(whole));
    const Report truth = report_on(whole);
    const Report report = report_on(thin);
    EXPECT_EQ(finding_ids(report), finding_ids(truth));
    EXPECT_NEAR(*report.stats.gpu_utilization, *truth.stats.gpu_utilization, 0.005);
    EXPECT_NEAR(report.steps->mean_s / truth.steps->mean_s, 1, 0.01);
    EXPECT_NEAR(report.kernels[0].estimated_ns() / truth.kernels[0].estimated_ns(), 1, 0.01);
    EXPECT_EQ(report.wall_s, truth.wall_s);
    EXPECT_EQ(std::ranges::count(report.notes, "thinned", &Note::id), 1);
  }

  TemporaryFolder folder;

 private:
  int files_ = 0;
};

TEST_F(Thinning, KeepsTheShareOfSavesBetweenTraceWindows) {
  SimulatedJob job;
  job.sampled_between_windows().in_windows(200, 4310).repeat(400, [](SimulatedJob& run) {
    run.at(20).repeat(100, training_step);
    run.at(61).into("torch/serialization.py", "save").work(2500 * millisecond);
  });
  const auto thin = thinned(*job.at(20).repeat(20, training_step).source(), 40'000);
  EXPECT_LT(rows_in<StackSample>(*thin).size(), 40'000);
  const Report report = report_on(*thinned(*thin, 30'000));
  EXPECT_EQ(report.findings.at(0).id, "checkpoint-stall");
  EXPECT_NEAR(report.steady.share(report.steady.idle[IdleCause::checkpoint]), 0.5, 0.05);
}

TEST_F(Thinning, KeepsTheTotalsAndTheLastRowsOfAWholeTrace) {
  SimulatedJob job;
  const auto whole = job.repeat(20'000, training_step).source();
  const auto thin = thinned(*whole, 200'000);
  expect_same_totals(*whole, *thin);
  const Interval last{job.now() - 20 * second, max_time};
  EXPECT_EQ(rows_in<GpuOp>(*thin, last), rows_in<GpuOp>(*whole, last));
  expect_same_totals(*whole, *thinned(*thin, 100'000));
}

TEST_F(Thinning, CreditsNoChangeOfPaceInAWholeTraceToTracing) {
  SimulatedJob job;
  const auto whole = job.repeat(20'000, training_step).source();
  const Report report = report_on(*thinned(*thinned(*whole, 200'000), 100'000));
  EXPECT_EQ(report.trace.extrapolation->slowdown, std::nullopt);

  SimulatedJob windowed;
  windowed.in_windows(317, 1009).repeat(20'000, training_step);
  EXPECT_TRUE(report_on(*thinned(*windowed.source(), 40'000)).trace.extrapolation->slowdown);
}

TEST_F(Thinning, KeepsOldWindowsWhenTheUnfinishedEndIsOverTheBudget) {
  SimulatedJob job;
  const Nanos whole_until = job.repeat(17'000, training_step).now();
  job.repeat(3000, training_step).tables.catalog.processes[0].whole_until = whole_until;
  const auto thin = thinned(*job.source(), 120'000);
  for (Nanos third = 0; third < 3; ++third) {
    const Nanos start = 50 * second + third * 100 * second;
    EXPECT_FALSE(rows_in<GpuOp>(*thin, {start, start + 150 * second}).empty()) << third;
  }
}

TEST_F(Thinning, KeepsTheTotalsOfAJobInWindowsWhoseCorrelationsWrapAround) {
  SimulatedJob job;
  job.in_windows(317, 1009, UINT32_MAX - 200'000).repeat(20'000, training_step);
  const auto whole = job.source();
  expect_same_totals(*whole, *thinned(*thinned(*whole, 100'000), 40'000));
}

TEST_F(Thinning, CountsLaunchesWhoseCallsWereLost) {
  SimulatedJob job;
  std::erase_if(job.repeat(20'000, training_step).tables.rows<HostCall>(),
                [](const HostCall& call) { return call.correlation % 10 == 0; });
  EXPECT_EQ(launches_in(*thinned(*job.source(), 200'000)), 400'000U);
}

TEST_F(Thinning, KeepsAShortPhase) {
  SimulatedJob job;
  job.repeat(9000, training_step).repeat(500, evaluation_step).repeat(10'500, training_step);
  const auto whole = job.source();
  const auto thin = thinned(*thinned(*whole, 400'000), 250'000);
  expect_same_totals(*whole, *thin);
  const std::vector<Phase> truth = report_on(*whole).phases;
  const std::vector<Phase> phases = report_on(*thin).phases;
  ASSERT_GE(truth.size(), 2U);
  ASSERT_EQ(phases.size(), truth.size());
  for (std::size_t i = 0; i < truth.size(); ++i) {
    EXPECT_EQ(phases[i].kind, truth[i].kind);
    EXPECT_NEAR(phases[i].share, truth[i].share, 0.005);
  }
}

TEST_F(Thinning, KeepsTheBusyShareOfAJobWithManyShortStalls) {
  SimulatedJob job;
  job.sampled_between_windows().in_windows(60, 431).repeat(4000, [](SimulatedJob& run) {
    for (int step = 0; step < 15; ++step) {
      train(run);
      run.sync();
    }
    run.at(30).into(std::string{collector_file}, "gc").work(150 * millisecond);
  });
  const Report report = report_on(*thinned(*thinned(*job.source(), 60'000), 30'000));
  ASSERT_THAT(finding_ids(report), ElementsAre("gc-pause"));
  EXPECT_NEAR(*report.stats.gpu_utilization, 0.5, 0.03);
}

TEST_F(Thinning, KeepsASlowdown) {
  SimulatedJob job;
  const Nanos changed = job.in_windows(317, 1009).repeat(10'000, training_step).now();
  const Report report = report_on(*thinned(*job.repeat(10'000, slow_step).source(), 60'000));
  ASSERT_TRUE(report.slowdown);
  EXPECT_LE(report.slowdown->earliest_s, to_seconds(changed));
  EXPECT_GE(report.slowdown->at_s, to_seconds(changed));
  EXPECT_NEAR(report.slowdown->after_s / report.slowdown->before_s, 2, 0.05);
}

TEST_F(Thinning, KeepsTheMeansAndPeaksOfCounters) {
  SimulatedJob job;
  job.repeat(20'000, training_step).read_counters({});
  for (GpuReading& reading : job.tables.rows<GpuReading>()) {
    reading.power_w = reading.start > job.now() - 20 * second ? 700 : 300;
    if (reading.start % second == 0 && reading.start < 400 * second)
      reading.energy_j = 1 + to_seconds(reading.start);
    reading.memory_used_bytes = reading.start == 200 * second ? 9 << 20 : 1 << 20;
  }
  for (Nanos time = 0; time < job.now(); time += second / 10) {
    const std::uint64_t bytes = time == 100 * second ? 5000 : 10;
    job.tables.rows<MemoryEvent>().push_back({time, bytes + 1});
    job.tables.rows<MemoryEvent>().push_back({.start = time + 1, .bytes = bytes, .released = true});
    job.tables.rows<HostReading>().push_back(
        {.start = time, .core_wait_ms = std::uint64_t(time / millisecond / 4)});
  }
  const auto thin = thinned(*thinned(*job.source(), 100'000), 40'000);
  EXPECT_LT(rows_in<HostReading>(*thin).size(), 500U);
  EXPECT_NEAR(core_wait_share(*thin, {0, 300 * second}).value_or(0), 0.25, 0.001);
  EXPECT_LT(rows_in<GpuReading>(*thin).size(), 500U);
  EXPECT_LT(rows_in<MemoryEvent>(*thin).size(), 1000U);
  const GpuCounters truth = job.report().gpus[0].counters;
  const GpuCounters counters = report_on(*thin).gpus[0].counters;
  EXPECT_NEAR(*counters.power_w, *truth.power_w, 1);
  EXPECT_EQ(counters.energy_j, truth.energy_j);
  EXPECT_EQ(counters.peak_memory_bytes, truth.peak_memory_bytes);
  EXPECT_EQ(counters.peak_allocated_bytes, truth.peak_allocated_bytes);
}

TEST_F(Thinning, KeepsTheLineOfAnOldAllocationThatIsStillHeld) {
  SimulatedJob job;
  job.at(4).repeat(4000, training_step);
  std::vector<StackSample>& samples = job.tables.rows<StackSample>();
  const StackId stack = samples.back().stack;
  for (Correlation call = 1; call <= 60; ++call) {
    const Nanos time = call * second;
    samples.push_back({time, time, stack, 1'000'000 + call});
    job.tables.rows<MemoryEvent>().push_back(
        {.start = time, .bytes = 1000, .call = 1'000'000 + call, .address = call});
  }
  const Report report = report_on(*thinned(*job.source(), 40'000));
  ASSERT_EQ(report.memory.size(), 1U);
  EXPECT_EQ(std::tuple(report.memory[0].where, report.memory[0].bytes),
            std::tuple("train.py:4", 60'000U));
}

TEST_F(Thinning, AFileStaysWithinItsBoundAndWhollyReadable) {
  constexpr std::uint64_t most_bytes = 256 << 10;
  const std::string path = folder / "job.gpuwhy";
  RecordingFile file{path, {"job"}};
  ::chmod(path.c_str(), 0640);
  const WriterOptions options{file.bound_to(most_bytes)};
  RecordingWriter writer{file.claim(), {}, options};
  writer.describe_gpu({.uuid = "GPU-0"});
  writer.add_process({.pid = 1});
  Nanos time = 0;
  for (Correlation launch = 1; launch <= 300'000; ++launch) {
    const auto length = Nanos(1000 + launch * launch % 99'991);
    writer.append_row(HostCall{time, time + 500, 0, launch, 1, 0, CallKind::launch});
    writer.append_row(GpuOp{.start = time + 500, .end = time + length, .correlation = launch});
    time += length;
    if (launch % 2000 == 0) writer.flush();
    ASSERT_LE(launch % 2000 == 0 ? std::filesystem::file_size(path) : 0, most_bytes);
    if (launch % 50'000 != 0) continue;
    const auto so_far = open_events(path);
    EXPECT_EQ(launches_in(*so_far), launch);
    EXPECT_TRUE(so_far->catalog().is_being_written);
  }
  writer.finish({time});
  EXPECT_EQ(writer.failure(), std::nullopt);
  EXPECT_TRUE(open_events(path)->catalog().complete);
  EXPECT_THAT(open_events(path)->catalog().notes, ElementsAre(Field(&Note::id, "thinned")));
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms{0640});
  EXPECT_EQ(file.recover(), path);
  const std::filesystem::directory_iterator files{std::filesystem::path{path}.parent_path()};
  EXPECT_EQ(std::distance(begin(files), end(files)), 1);
}

TEST_F(Thinning, WhatCannotBeThinnedEndsTheRecordingWithItsReason) {
  const std::string path = folder / "job.gpuwhy";
  RecordingFile file{path, {"job"}};
  const WriterOptions options{file.bound_to(64 << 10)};
  RecordingWriter writer{file.claim(), {}, options};
  for (std::uint64_t name = 1; name < 20'000; ++name) {
    writer.intern(std::to_string(name * 0x9E3779B97F4A7C15));
    if (name % 100 == 0) writer.flush();
  }
  EXPECT_THAT(writer.failure().value_or(""),
              HasSubstr("cannot be kept within 64.0 KiB: its names"));
  EXPECT_LE(std::filesystem::file_size(path), 64U << 10);
  EXPECT_GT(open_events(path)->catalog().names.size(), 1000U);
}

TEST_F(Thinning, KeepsTheCountOfLoggedStepsAndTheSlowest) {
  SimulatedJob job;
  job.in_windows(317, 1009).repeat(8000, training_step);
  for (Nanos step = 0; step < 8000; ++step) {
    const Nanos start = step * 25 * millisecond;
    job.tables.rows<LoggedStep>().push_back({start, start + (step == 999 ? 9 : 5), 20, 1});
  }
  const auto rows = rows_in<LoggedStep>(*thinned(*job.source(), 20'000));
  std::uint32_t steps = 0;
  for (const LoggedStep& row : rows) steps += row.steps;
  EXPECT_EQ(steps, 8000U);
  EXPECT_LT(rows.size(), 2000U);
  EXPECT_EQ(std::ranges::max(rows, {}, &LoggedStep::length).length(), 9);
}

TEST_F(Thinning, ABoundedFileSoonSaysHowFarAFastJobIsWhole) {
  const std::string path = folder / "fast.gpuwhy";
  RecordingFile file{path, {}};
  const WriterOptions options{.bound = file.bound_to(1 << 20)};
  RecordingWriter writer{file.claim(), {}, options};
  const ProcessId process = writer.add_process({.whole_until = 0});
  for (std::uint64_t call = 1; call < 70'000; ++call)
    writer.append_row(
        HostCall{Nanos(call << 20), Nanos((call << 20) + call * call * call % 99'991)});
  writer.update_process(process, {.whole_until = second});
  EXPECT_EQ(open_events(path)->catalog().processes[process].whole_until, second);
}

TEST(RunningJob, ItsLastSecondsShowItsPaceOfLate) {
  SimulatedJob job;
  job.in_windows(317, 1009).repeat(4000, training_step).repeat(1500, slow_step);
  const auto source = job.source();
  const RecentJob recent = analyse_recent(*source, job.now(), 30 * second);
  EXPECT_EQ(recent.window, 30 * second);
  EXPECT_EQ(recent.stall(), 0);
  EXPECT_NEAR(recent.report->steps->mean_s, 0.05, 0.001);
  EXPECT_NEAR(*recent.report->stats.gpu_utilization, 0.4, 0.01);
  EXPECT_THAT(notes_on_lately(*source, job.now(), job.report()),
              ElementsAre(Field(&Note::text, HasSubstr("last 60.0 s, the GPU was busy 40%"))));
}

TEST(RunningJob, AStallIsTimedFromTheLastWorkAndUntracedTimeIsNone) {
  SimulatedJob job;
  const Nanos stopped = job.repeat(100, training_step).now();
  const Report report = job.report();
  EXPECT_EQ(stalled_for(*job.source(), stopped + second / 2, report), 0);
  job.tables.rows<Silence>().push_back({.start = stopped + second, .length = second});
  EXPECT_NEAR(to_seconds(stalled_for(*job.source(), stopped + 600 * second, report)), 600, 0.01);
  EXPECT_FALSE(analyse_recent(*job.source(), stopped + 600 * second, 30 * second).worked);
  EXPECT_THAT(notes_on_lately(*job.source(), stopped + 5 * second, report),
              Contains(Field(&Note::id, "stalled")));
  job.tables.catalog.processes[0].whole_until = stopped;
  EXPECT_EQ(stalled_for(*job.source(), stopped + 600 * second, report), 0);
}

}  // namespace
}  // namespace gpuwhy::testing

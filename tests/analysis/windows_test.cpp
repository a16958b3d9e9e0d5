#include <gmock/gmock.h>

#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;

using Step = std::function<void(SimulatedJob&)>;

/// 50 kernels, each after 5 µs of host work.
Step layers_of(Nanos kernel_time) {
  return [=](SimulatedJob& job) {
    for (int layer = 0; layer < 50; ++layer) {
      job.work(5 * microsecond);
      job.kernel(layer == 0 ? "embed" : "layer", kernel_time);
    }
  };
}

/// The report of a job traced at a cost in windows, and the truth: that of a free, whole trace.
struct BothWays {
  Report windowed;
  Report whole;

  BothWays(const Step& step, int steps, std::uint64_t period = 10'007, Correlation first = 0) {
    SimulatedJob job;
    job.tracing_cost = 4 * microsecond;
    windowed = job.in_windows(317, period, first).repeat(steps, step).report();
    whole = SimulatedJob{}.repeat(steps, step).report();
  }

  void expect_agreement() const {
    EXPECT_EQ(finding_ids(windowed), finding_ids(whole));
    EXPECT_NEAR(*windowed.stats.throughput / *whole.stats.throughput, 1, 0.01);
    EXPECT_NEAR(*windowed.stats.gpu_utilization, *whole.stats.gpu_utilization, 0.01);
    EXPECT_NEAR(windowed.kernels[0].estimated_ns() / whole.kernels[0].estimated_ns(), 1, 0.01);
    const TimeSplit& span = windowed.gpus[0].trace->span;
    Nanos parts = span.busy() + span.untraced;
    for (const Nanos idle : span.idle.values) parts += idle;
    EXPECT_EQ(parts, span.total);
  }
};

TEST(Windows, TheTracerCausesNoLaunchBoundFinding) {
  const BothWays job{layers_of(9 * microsecond), 1000};
  job.expect_agreement();
  EXPECT_THAT(job.windowed.findings, IsEmpty());
  EXPECT_NEAR(*job.windowed.trace.extrapolation->slowdown, 0.4, 0.03);
}

TEST(Windows, ALaunchBoundJobsGainIsOverItsUntracedStep) {
  const BothWays job{layers_of(3 * microsecond), 1000};
  job.expect_agreement();
  ASSERT_THAT(finding_ids(job.windowed), ElementsAre("launch-bound"));
  EXPECT_NEAR(job.windowed.findings[0].speedup->high, job.whole.findings[0].speedup->high, 0.05);
  EXPECT_NEAR(*job.windowed.trace.extrapolation->steps, 1000, 2);
}

TEST(Windows, AHostThatRunsFarAheadLeavesNoIdleTime) {
  const BothWays job{layers_of(millisecond), 1000};
  job.expect_agreement();
  EXPECT_EQ(job.windowed.gpus[0].trace->span.idle[IdleCause::unknown], 0);
}

TEST(Windows, StepsCutByAWindowsEdgeDoNotSkewTheShares) {
  const Step step = [](SimulatedJob& job) {
    job.at(10, "torch/utils/data/dataloader.py").work(20 * millisecond);
    job.at(11).upload(1 << 20);
    layers_of(20 * microsecond)(job);
    job.sync();
  };
  const BothWays job{step, 1000};
  job.expect_agreement();
  EXPECT_EQ(job.windowed.findings.at(0).place.where, "train.py:10");
}

TEST(Windows, AShortJobIsCorrectedFromItsOnlyPause) {
  const BothWays job{layers_of(3 * microsecond), 900, 1'000'000};
  job.expect_agreement();
  EXPECT_EQ(job.windowed.trace.extrapolation->margin, std::nullopt);
}

TEST(Windows, ALaunchThatRacedTheSwitchDoesNotTurnAPauseIntoIdleTime) {
  SimulatedJob job;
  job.in_windows(317, 10'007).repeat(1000, layers_of(3 * microsecond));
  const TimeSplit truth = job.report().gpus[0].trace->span;
  // The tracer missed that another thread's launch was the last.
  for (Hole& hole : job.tables.rows<Hole>()) hole.correlation -= hole.correlation == 317;
  EXPECT_EQ(job.report().gpus[0].trace->span.untraced, truth.untraced);
}

TEST(Windows, WindowsOfEqualLengthAreNotTakenForSteps) {
  const BothWays job{[](SimulatedJob& j) { j.kernel("only", microsecond); }, 200'000};
  job.expect_agreement();
  EXPECT_EQ(job.windowed.stats.throughput_unit, "steps/s");
}

TEST(Windows, CountsStayExactWhereSlowStepsHaveMoreLaunches) {
  SimulatedJob job;
  job.in_windows(4000, 40'007);
  int launches = 0;
  for (int step = 0; step < 1500; ++step) {
    const bool is_slow = step % (job.is_traced() ? 8 : 4) == 0;
    job.kernel("embed", microsecond);
    for (int i = 0; i < (is_slow ? 130 : 100); ++i, ++launches) job.kernel("layer", microsecond);
    job.work(is_slow ? 10 * millisecond : millisecond);
  }
  const Report report = job.report();
  EXPECT_NEAR(report.kernels[0].estimated_count() + report.kernels[1].estimated_count(),
              launches + 1500, 2);
  EXPECT_NEAR(report.steps->mean_s * 1500 / to_seconds(job.now()), 1, 0.01);
}

TEST(Windows, CorrelationsMayWrapAround) {
  BothWays(layers_of(3 * microsecond), 1000, 10'007, UINT32_MAX - 25'000).expect_agreement();
}

TEST(Windows, StallsThatNoWindowCaughtCountInThroughputAndGetANote) {
  const Step step = [](SimulatedJob& job) {
    layers_of(20 * microsecond)(job);
    job.sync();
  };
  SimulatedJob job;
  job.in_windows(317, 10'000).repeat(100, step);
  for (int epoch = 0; epoch < 5; ++epoch) job.repeat(200, step).work(200 * millisecond);
  const Report report = job.repeat(150, step).report();
  EXPECT_NEAR(*report.stats.throughput * to_seconds(job.now()) / 1250, 1, 0.05);
  EXPECT_THAT(report.notes, Contains(Field(&Note::id, "windows-differ")));
}

}  // namespace
}  // namespace gpuwhy::testing

#include <gmock/gmock.h>

#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

using Script = std::function<void(SimulatedJob&)>;

/// 50 kernels, each after `host` of work.
Script pass_of(const std::string& name, Nanos kernel, Nanos host = 5 * microsecond) {
  return [=](SimulatedJob& job) {
    for (int layer = 0; layer < 50; ++layer) {
      job.work(host);
      job.kernel(layer == 0 ? name + "_first" : name, kernel);
    }
    job.sync();
  };
}

/// The same kernels in one graph.
Script replay_of(const std::string& name, Nanos kernel) {
  std::vector<std::string> nodes(50, name);
  nodes[0] += "_first";
  return [=](SimulatedJob& job) {
    job.graph(nodes, kernel);
    job.sync();
  };
}

Report report_from(EventTables tables) {
  Analysis analysis;
  analysis.add(*make_memory_source(std::move(tables)));
  return analysis.report();
}

double calls_of(const Report& report, const std::string& name) {
  return std::ranges::find(report.kernels, name, &KernelTotal::name)->estimated_count();
}

/// A job's report in windows, and the truth.
struct Twice {
  Report windowed;
  Report whole;

  Twice(const Script& script, std::uint64_t traced, std::uint64_t period, std::uint64_t credit) {
    SimulatedJob job;
    windowed = job.in_windows(traced, period).with_credit(credit).repeat(1, script).report();
    whole = SimulatedJob{}.repeat(1, script).report();
  }

  double throughput() const { return *windowed.stats.throughput / *whole.stats.throughput; }
  double calls(const std::string& name) const {
    return calls_of(windowed, name) / calls_of(whole, name);
  }
};

TEST(WindowPhases, EagerStepsDoNotStandForTheGraphLaunchesAfterThem) {
  const Script script = [](SimulatedJob& job) {
    job.repeat(10, pass_of("net", 100 * microsecond));
    job.repeat(600, replay_of("net", 100 * microsecond));
  };
  for (const std::uint64_t period : {100, 100'000}) {
    const Twice job{script, 7, period, 520};
    EXPECT_NEAR(job.throughput(), 1, 0.02) << period;
    EXPECT_NEAR(job.calls("net"), 1, 0.02) << period;
    EXPECT_NEAR(*job.windowed.trace.extrapolation->steps, 610, 6) << period;
  }
}

TEST(WindowPhases, GraphLaunchesDoNotStandForTheEagerStepsBeforeThem) {
  const Script script = [](SimulatedJob& job) {
    job.repeat(100, pass_of("net", 100 * microsecond));
    job.repeat(600, replay_of("net", 100 * microsecond));
  };
  const Twice job{script, 200, 4'100, 1'000};
  EXPECT_NEAR(job.throughput(), 1, 0.03);
  EXPECT_NEAR(job.calls("net"), 1, 0.03);
}

TEST(WindowPhases, NodesOfAGraphsLoopAreCountedByTheCallsThatLaunchedIt) {
  SimulatedJob job;
  job.in_windows(7, 100).repeat(600, replay_of("net", 100 * microsecond));
  EventTables tables = job.recorded();
  for (GpuOp& op : tables.rows<GpuOp>()) op.correlation = 0;
  const Report report = report_from(tables);
  EXPECT_NEAR(calls_of(report, "net"), 600 * 49, 600);
  EXPECT_EQ(report.trace.extrapolation->windows, job.report().trace.extrapolation->windows);
}

TEST(WindowPhases, AWarmUpThatFillsTheFirstWindowCausesNoFinding) {
  const Script script = [](SimulatedJob& job) {
    job.repeat(40, pass_of("net", 20 * microsecond, 60 * microsecond));
    job.repeat(900, replay_of("net", 20 * microsecond));
  };
  const Twice job{script, 7, 200, 2'010};
  EXPECT_EQ(finding_ids(job.windowed), finding_ids(job.whole));
  EXPECT_NEAR(job.throughput(), 1, 0.02);
}

TEST(WindowPhases, ALaterPhaseKeepsItsKernelsAndAddsNoSteps) {
  const Script script = [](SimulatedJob& job) {
    job.repeat(600, pass_of("train", 40 * microsecond));
    job.repeat(400, pass_of("score", 10 * microsecond));
  };
  const Twice job{script, 317, 2'003, 4'000};
  EXPECT_NEAR(job.throughput(), 1, 0.02);
  EXPECT_NEAR(job.calls("train"), 1, 0.05);
  EXPECT_NEAR(job.calls("score"), 1, 0.05);
}

TEST(WindowPhases, AWaitAfterTheLoopIsNoStep) {
  const Script script = [](SimulatedJob& job) {
    job.repeat(600, pass_of("train", 40 * microsecond)).work(10 * second);
    job.repeat(10, [](SimulatedJob& end) { end.kernel("train", 40 * microsecond); });
  };
  EXPECT_NEAR(Twice(script, 317, 3'000, 1).throughput(), 1, 0.02);
}

TEST(WindowPhases, ABurstyServersThroughputIncludesItsQuietTime) {
  const Script script = [](SimulatedJob& job) {
    for (int launch = 1; launch <= 30'000; ++launch) {
      job.kernel("request" + std::to_string(launch / 100), 20 * microsecond);
      if (launch % 3'000 != 1'500) continue;
      job.sync();
      job.work(second / 2);
    }
  };
  const Twice job{script, 300, 3'000, 0};
  ASSERT_EQ(job.whole.stats.throughput_unit, "kernels/s");
  ASSERT_EQ(job.windowed.stats.throughput_unit, "kernels/s");
  EXPECT_NEAR(job.throughput(), 1, 0.1);
}

TEST(WindowPhases, AStallInAWindowIsNoCostOfTracingAndCountsOnce) {
  const Script step = pass_of("net", 20 * microsecond);
  const Script checkpoint = [](SimulatedJob& job) { job.work(400 * millisecond); };
  const Script validation = [](SimulatedJob& job) {
    job.kernel("score", 400 * millisecond);
    job.sync();
  };
  for (const Script& stall : {checkpoint, validation}) {
    const Script script = [&](SimulatedJob& job) {
      job.repeat(200, step).repeat(1, stall).repeat(900, step);
    };
    const Twice job{script, 317, 10'007, 20'000};
    EXPECT_NEAR(*job.windowed.trace.extrapolation->slowdown, 0, 0.01);
    EXPECT_NEAR(job.throughput(), 1, 0.03);
    EXPECT_NEAR(job.windowed.steps->median_s / job.whole.steps->median_s, 1, 0.01);
    EXPECT_NEAR(job.windowed.steps->slowest[0].duration_s, 0.401, 0.001);
    EXPECT_NEAR(*job.windowed.stats.gpu_utilization, *job.whole.stats.gpu_utilization, 0.02);
    EXPECT_EQ(finding_ids(job.windowed), finding_ids(job.whole));
  }
}

TEST(WindowPhases, ASlowStepHasItsNumberInTheJob) {
  const Script step = pass_of("net", 40 * microsecond);
  const Script script = [&](SimulatedJob& job) {
    job.repeat(303, step).work(50 * millisecond);
    job.repeat(200, step);
  };
  const Twice job{script, 317, 5'000, 0};
  EXPECT_NEAR(job.windowed.steps->slowest[0].number, job.whole.steps->slowest[0].number, 3);
}

TEST(WindowLanes, AGpuThatWasTouchedAtTheStartChangesNothing) {
  const Script script = [](SimulatedJob& job) {
    job.on_gpu(1).repeat(100, [](SimulatedJob& start) { start.kernel("touch", microsecond); });
    job.on_gpu(0).repeat(600, pass_of("net", 100 * microsecond));
  };
  const Twice job{script, 317, 3'001, 1'000};
  EXPECT_NEAR(job.throughput(), 1, 0.01);
  EXPECT_NEAR(job.calls("net"), 1, 0.01);
  EXPECT_EQ(job.calls("touch"), 1);
}

TEST(WindowLanes, AProcessesLaunchesAreSharedAmongItsGpus) {
  const Script script = [](SimulatedJob& job) {
    for (int step = 0; step < 400; ++step) {
      job.on_gpu(0).repeat(1, pass_of("front", 100 * microsecond));
      job.on_gpu(1).repeat(1, pass_of("back", 50 * microsecond));
    }
  };
  const Twice job{script, 640, 5'000, 0};
  EXPECT_NEAR(job.throughput(), 1, 0.01);
  EXPECT_NEAR(job.calls("front"), 1, 0.01);
  EXPECT_NEAR(job.calls("back"), 1, 0.01);
}

/// `other` as a second process, whose kernels take the first's names.
EventTables together(const SimulatedJob& job, const SimulatedJob& other) {
  EventTables tables = job.recorded();
  const EventTables more = other.recorded();
  tables.catalog.gpus = more.catalog.gpus;
  tables.catalog.processes.push_back({.pid = 2});
  for (const GpuOp& op : more.rows<GpuOp>()) tables.rows<GpuOp>().emplace_back(op).process = 1;
  for (const Hole& hole : more.rows<Hole>()) tables.rows<Hole>().emplace_back(hole).process = 1;
  return tables;
}

TEST(WindowLanes, APausedProcessThatLeavesTheGpuAloneHidesNothing) {
  SimulatedJob job;
  job.work(second);
  job.repeat(300, pass_of("net", 200 * microsecond));

  SimulatedJob asleep;
  asleep.in_windows(317, 10'000).repeat(20, pass_of("net", microsecond)).work(job.now());
  SimulatedJob elsewhere;
  elsewhere.in_windows(317, 1'000).repeat(1, pass_of("net", microsecond));
  elsewhere.on_gpu(1).repeat(400, pass_of("net", 190 * microsecond));
  for (const SimulatedJob* other : {&asleep, &elsewhere}) {
    const Report report = report_from(together(job, *other));
    EXPECT_GT(report.gpus[0].trace->steady.traced(), 2 * second);
  }
}

TEST(WindowLanes, WorkDuringAnotherProcessesPauseDoesNotRaiseUtilization) {
  const Script busy_a_tenth = [](SimulatedJob& job) {
    for (int launch = 0; launch < 10'000; ++launch) {
      job.kernel("request" + std::to_string(launch / 100), 10 * microsecond);
      job.work(95 * microsecond);
    }
  };
  SimulatedJob job;
  SimulatedJob other;
  other.in_windows(300, 3'000);
  // Both run at the same moments.
  const Report report =
      report_from(together(job.repeat(1, busy_a_tenth), other.repeat(1, busy_a_tenth)));
  ASSERT_FALSE(report.steps);
  EXPECT_NEAR(*report.stats.gpu_utilization, 0.1, 0.01);
}

TEST(WindowLanes, AKernelThatOutlastsAHoleIsBusyOnBothSidesOfIt) {
  SimulatedJob job;
  job.kernel("persistent", 10 * second);
  job.tables.rows<Hole>().push_back({.start = second, .end = 2 * second});
  EXPECT_EQ(job.report().stats.gpu_utilization, 1);
}

TEST(WindowLanes, KernelsThatAllLieInAHoleGiveNoThroughput) {
  SimulatedJob job;
  job.upload(1 << 20);
  job.work(second);
  job.kernel("only", millisecond);
  job.tables.rows<Hole>().push_back({.start = second / 2, .end = 2 * second});
  EXPECT_EQ(job.report().stats.throughput, std::nullopt);
}

TEST(WindowRanks, WaitingForARankThatTracingSlowedMakesNoStraggler) {
  // Untraced, both ranks reach the collective after 1 ms. Traced, the first takes 1.5 ms.
  const auto rank = [](int number, Nanos kernel, Nanos cost) {
    SimulatedJob job;
    job.tables.catalog.run.rank = number;
    job.tracing_cost = cost;
    job.in_windows(51 * 7, 51 * 100);
    for (int step = 0; step < 600; ++step) {
      const Nanos wait = number == 1 && step % 100 < 7 ? 500 * microsecond : 0;
      pass_of("net", kernel, number == 0 ? 15 * microsecond : 0)(job);
      job.kernel("ncclDevKernel_AllReduce", 50 * microsecond + wait);
      job.sync();
    }
    return job.source();
  };
  Analysis analysis;
  analysis.add(*rank(0, 19 * microsecond, 10 * microsecond));
  analysis.add(*rank(1, 19 * microsecond, 0));
  const Report report = analysis.report();
  EXPECT_THAT(finding_ids(report), ::testing::IsEmpty());
  for (const RankReport& each : report.ranks) {
    EXPECT_FALSE(each.straggler);
    EXPECT_NEAR(each.steady.share(each.steady.compute), 950.0 / 1075, 0.02);
  }
}

TEST(WindowPhases, AnEvaluationThatWindowsCutThroughIsInTheTotals) {
  const auto kernels = [](SimulatedJob& job, const char* name) {
    job.repeat(40, [name](SimulatedJob& j) { j.kernel(name, 100 * microsecond); });
  };
  const auto round = [&](SimulatedJob& job) {
    job.repeat(60, [&](SimulatedJob& j) {
      kernels(j, "forward");
      kernels(j, "backward");
      j.kernel("adam", 200 * microsecond);
      j.sync();
    });
    job.repeat(40, [&](SimulatedJob& j) { kernels(j, "evaluate"); }).sync();
  };
  const Report report =
      SimulatedJob{}.in_windows(1500, 7919).with_credit(5000).repeat(80, round).report();
  const auto evaluate = std::ranges::find(report.kernels, "evaluate", &KernelTotal::name);
  EXPECT_NEAR(evaluate->estimated_count(), 128'000, 10'000);
  const Report whole = SimulatedJob{}.repeat(80, round).report();
  EXPECT_NEAR(*report.stats.gpu_utilization, *whole.stats.gpu_utilization, 0.01);
}

TEST(WindowPhases, AccumulatedBatchesAreOneStepAsInAWholeTrace) {
  const auto step = [](SimulatedJob& job) {
    job.repeat(64, train).kernel("adam", millisecond);
    job.sync();
  };
  // Each window holds two and a half steps.
  const Report report = SimulatedJob{}.in_windows(480, 2900).repeat(150, step).report();
  EXPECT_NEAR(report.steps->mean_s, 0.641, 0.005);
}

}  // namespace
}  // namespace gpuwhy::testing

#include <gmock/gmock.h>

#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Also checks that the phases fill the run.
std::vector<std::string> phase_kinds(const Report& report) {
  std::vector<std::string> kinds;
  double shares = 0;
  for (const Phase& phase : report.phases) {
    EXPECT_EQ(phase.start_s, kinds.empty() ? 0 : report.phases[kinds.size() - 1].end_s);
    kinds.push_back(phase.kind);
    shares += phase.share;
  }
  EXPECT_NEAR(shares, 1, 1e-9);
  return kinds;
}

/// Six kernels of `time` each.
void model_pass(SimulatedJob& job, Nanos time, std::uint32_t blocks = 1024) {
  for (const char* name : {"embed", "norm", "gemm_qkv", "attention", "gemm_out", "logits"}) {
    job.kernel(name, time, blocks);
  }
}

/// 15 ms.
void optimizer_step(SimulatedJob& job) {
  model_pass(job, millisecond);
  for (int i = 0; i < 8; ++i) job.kernel("gemm_backward_" + std::to_string(i), millisecond);
  job.kernel("adam", millisecond);
  job.read_back();
}

/// 20 ms, of which the GPU works for 6.
void starved_evaluation(SimulatedJob& job) {
  job.at(40, "torch/utils/data/dataloader.py").work(14 * millisecond);
  model_pass(job.at(41), millisecond);
  job.read_back();
}

TEST(Phases, TrainingAndEvaluationBothCount) {
  SimulatedJob job;
  job.work(3 * second);
  const Report report = job.repeat(400, optimizer_step).repeat(200, starved_evaluation).report();
  EXPECT_THAT(phase_kinds(report), ElementsAre("startup", "training", "evaluation", "shutdown"));
  EXPECT_NEAR(*report.stats.gpu_utilization, (6 + 1.2) / 10, 0.01);
  EXPECT_NEAR(*report.phases[2].gpu_utilization, 0.3, 0.01);
  EXPECT_EQ(report.phases[2].steps, 200);
  EXPECT_EQ(report.steps->count, 400);
  EXPECT_NEAR(report.steps->mean_s, 0.015, 1e-4);
  ASSERT_EQ(report.step_kinds.size(), 2);
  EXPECT_NEAR(report.step_kinds[1].mean_s, 0.020, 1e-4);
  ASSERT_THAT(finding_ids(report), ElementsAre("input-stall"));
  EXPECT_THAT(report.findings[0].evidence, HasSubstr("14.0 ms a step (28%)"));
  EXPECT_NEAR(report.findings[0].speedup->high, 10 / 7.2, 0.02);
}

TEST(Phases, AnEpochIsNoStep) {
  const auto epoch = [](SimulatedJob& job) {
    job.repeat(50, optimizer_step).repeat(10, starved_evaluation);
  };
  const Report report = SimulatedJob{}.repeat(6, epoch).report();
  EXPECT_EQ(report.steps->count, 300);
  EXPECT_NEAR(report.steps->mean_s, 0.015, 1e-4);
  EXPECT_EQ(std::ranges::count(phase_kinds(report), "evaluation"), 6);
}

TEST(Phases, StayFewHoweverOftenTheWorkChanges) {
  const auto epoch = [](SimulatedJob& job) {
    job.repeat(12, optimizer_step).repeat(6, starved_evaluation);
  };
  const Report report = SimulatedJob{}.repeat(600, epoch).report();
  EXPECT_LE(phase_kinds(report).size(), 200);
  EXPECT_NEAR(*report.stats.gpu_utilization, (180 + 36) / 300.0, 0.01);
}

TEST(Phases, ASetUpLoopIsNotTheJob) {
  SimulatedJob job;
  job.repeat(100, [](SimulatedJob& j) { j.upload(1 << 20, true); }).kernel("solve", 50 * second);
  const Report report = job.report();
  EXPECT_FALSE(report.steps);
  EXPECT_GT(*report.stats.gpu_utilization, 0.99);
  EXPECT_THAT(report.findings, IsEmpty());
}

TEST(Phases, WorkBeforeAndAfterTheLoopCounts) {
  SimulatedJob job;
  job.kernel("factorise", 500 * millisecond);
  job.repeat(40, train).kernel("evaluate", 300 * millisecond);
  const Report report = job.report();
  EXPECT_NEAR(to_seconds(report.steady.total), 1.2, 0.001);
  EXPECT_THAT(phase_kinds(report), ElementsAre("startup", "work", "training", "work"));
}

TEST(Phases, ASingleStallIsCalledOneAndPromisesNothing) {
  SimulatedJob job;
  job.repeat(200, optimizer_step).at(50, "torch/serialization.py").work(4 * second);
  const Report report = job.at(20).repeat(200, optimizer_step).report();
  EXPECT_THAT(phase_kinds(report),
              ElementsAre("startup", "training", "stall", "training", "shutdown"));
  EXPECT_EQ(report.phases[2].where, "train.py:50");
  ASSERT_THAT(finding_ids(report), ElementsAre("host-work"));
  EXPECT_THAT(report.findings[0].evidence, HasSubstr("One stall of 4.00 s"));
  EXPECT_FALSE(report.findings[0].speedup);
}

TEST(Phases, StallsThatRecurHaveAGain) {
  const auto until_saved = [](SimulatedJob& job) {
    job.at(20)
        .repeat(100, optimizer_step)
        .at(50, "torch/serialization.py")
        .work(1500 * millisecond);
  };
  const Report report =
      SimulatedJob{}.repeat(5, until_saved).at(20).repeat(100, optimizer_step).report();
  ASSERT_THAT(finding_ids(report), ElementsAre("host-work"));
  EXPECT_NEAR(report.findings[0].speedup->high, 16.5 / 9, 0.02);
}

TEST(Phases, ASuspensionIsNoFaultOfTheJob) {
  SimulatedJob job;
  job.repeat(200, optimizer_step);
  job.tables.rows<Suspension>().push_back({job.now(), job.now() + 4 * second});
  job.call(CallKind::sync, 4 * second);
  const Report report = job.repeat(200, optimizer_step).report();
  EXPECT_THAT(phase_kinds(report),
              ElementsAre("startup", "training", "suspended", "training", "shutdown"));
  EXPECT_NEAR(to_seconds(report.steady.idle[IdleCause::suspended]), 4, 0.001);
  EXPECT_NEAR(report.steps->mean_s, 0.015, 1e-4);
  EXPECT_THAT(report.findings, IsEmpty());
}

TEST(Phases, AnExitIsLeftOutButALongEndIsNot) {
  const auto report_after = [](Nanos end) {
    SimulatedJob job;
    job.repeat(400, optimizer_step).at(70).work(end);
    return job.report();
  };
  EXPECT_EQ(phase_kinds(report_after(2 * second)).back(), "shutdown");
  EXPECT_GT(*report_after(2 * second).stats.gpu_utilization, 0.99);
  const Report slow = report_after(18 * second);
  EXPECT_NEAR(*slow.stats.gpu_utilization, 0.25, 0.01);
  EXPECT_EQ(slow.findings.at(0).place.where, "train.py:70");
}

TEST(Phases, TheExitAfterALongEndIsNoWork) {
  SimulatedJob job;
  job.repeat(400, optimizer_step).at(70).work(18 * second);
  job.tables.catalog.processes[0].ended = job.now();
  job.unsampled().work(second);
  EXPECT_THAT(phase_kinds(job.report()), ElementsAre("startup", "training", "stall", "shutdown"));
}

TEST(Phases, LayersAreNoSteps) {
  SimulatedJob job;
  job.repeat(36, [](SimulatedJob& j) {
    for (const char* name : {"rms_norm", "attention", "mlp"}) j.kernel(name, 200 * microsecond);
  });
  EXPECT_FALSE(job.report().steps);
}

TEST(Phases, OneMarkedStepIsOneStep) {
  SimulatedJob job;
  job.range("ProfilerStep#7", [&] { job.repeat(12, train).sync(); });
  const Steps steps = *job.report().steps;
  EXPECT_EQ(steps.count, 1);
  EXPECT_NEAR(steps.mean_s, 0.120, 0.001);
}

TEST(Phases, TheHostsWorkAtTheEdgesOfProfiledStepsCounts) {
  for (const int steps : {1, 3}) {
    SimulatedJob job;
    job.tables.catalog.run.origin = Origin::pytorch_trace;
    job.repeat(steps, [](SimulatedJob& j) {
      j.range("ProfilerStep#1", [&] {
        j.range("DataLoader", [&] { j.work(45 * millisecond); });
        optimizer_step(j);
      });
    });
    const Report report = job.report();
    EXPECT_NEAR(*report.stats.gpu_utilization, 0.25, 0.005) << steps;
    EXPECT_NEAR(report.findings.at(0).speedup->high, 4, 0.05) << steps;
  }
}

TEST(Phases, StallsSoonAfterTheStartAreNoWarmUp) {
  SimulatedJob job;
  for (int save = 0; save < 4; ++save) job.repeat(10, optimizer_step).work(2 * second);
  EXPECT_NEAR(*job.repeat(760, optimizer_step).report().stats.gpu_utilization, 0.6, 0.01);
}

TEST(Phases, OtherMatrixKernelsMakeNoOtherLoop) {
  SimulatedJob job;
  for (int step = 0; step < 60; ++step) {
    job.kernel("embed", millisecond);
    job.repeat(9, [&](SimulatedJob& j) {
      j.kernel("gemm_" + std::to_string(step * 7 % 11), millisecond);
    });
  }
  EXPECT_EQ(job.report().steps->count, 60);
}

TEST(Phases, AFewAccumulatedStepsAreNotTheirBatches) {
  const auto step = [](SimulatedJob& job) {
    job.repeat(8, train).kernel("adam", millisecond);
    job.sync();
  };
  const Report report = SimulatedJob{}.repeat(3, step).report();
  EXPECT_EQ(report.steps->count, 3);
  EXPECT_THAT(report.step_kinds, IsEmpty());
}

const StepKind& kind_named(const Report& report, const std::string& name) {
  const auto found = std::ranges::find(report.step_kinds, name, &StepKind::name);
  return report.step_kinds.at(found - report.step_kinds.begin());
}

TEST(StepKinds, PrefillAndDecodeHaveTheirOwnFigures) {
  for (const int spread : {0, 7}) {
    SimulatedJob job;
    for (int request = 0; request < 20; ++request) {
      model_pass(job, 5 * millisecond, 65'536);
      job.read_back();
      job.repeat(20 + request * spread % 31, [](SimulatedJob& j) {
        model_pass(j, 500 * microsecond);
        j.read_back();
      });
    }
    const Report report = job.report();
    EXPECT_NEAR(kind_named(report, "prefill").median_s, 0.030, 0.001) << spread;
    EXPECT_NEAR(kind_named(report, "prefill").count, 20, 1) << spread;
    EXPECT_NEAR(kind_named(report, "decode").median_s, 0.003, 0.0001) << spread;
  }
}

TEST(StepKinds, SoDoRolloutAndUpdate) {
  const auto round = [](SimulatedJob& job) {
    job.repeat(32, [](SimulatedJob& j) {
      model_pass(j, 100 * microsecond, 64);
      j.read_back();
    });
    optimizer_step(job);
  };
  const Report report = SimulatedJob{}.repeat(30, round).report();
  EXPECT_NEAR(kind_named(report, "rollout").count, 960, 32);
  EXPECT_NEAR(kind_named(report, "update").median_s, 0.015, 0.001);
}

TEST(StepKinds, AreNotListedForOneLoop) {
  EXPECT_THAT(SimulatedJob{}.repeat(50, optimizer_step).report().step_kinds, IsEmpty());
}

}  // namespace
}  // namespace gpuwhy::testing

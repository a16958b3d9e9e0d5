#include <gmock/gmock.h>

#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using Entry = std::function<void(SimulatedJob&)>;

void in_trainers_evaluation(SimulatedJob& job) {
  job.at(61).into("transformers/trainer.py", "Trainer.train");
  job.with_setting("eval_strategy", "steps").with_setting("eval_steps", "100", "train.py:48");
  job.into("transformers/trainer.py", "Trainer._maybe_log_save_evaluate");
  job.into("transformers/trainer.py", "Trainer._evaluate");
}

Entry in_users(const std::string& function) {
  return [=](SimulatedJob& job) { job.at(61).into_own(function, 12); };
}

void synced_training(SimulatedJob& job) {
  train(job);
  job.sync();
}

/// Ten times: a second of training, and `batches` of 10 ms.
Report with_evaluations(const Entry& enter, int batches, std::uint64_t period = 0) {
  SimulatedJob job;
  job.sampled_between_windows().in_windows(60, period).repeat(10, [&](SimulatedJob& run) {
    enter(run.repeat(100, synced_training));
    run.repeat(batches, [](SimulatedJob& batch) {
      batch.kernel("forward", 10 * millisecond);
      batch.read_back();
    });
  });
  return job.repeat(10, synced_training).report();
}

TEST(Evaluations, ThatNoFunctionNamesKeepTheirShareBetweenTraceWindows) {
  SimulatedJob job;
  job.sampled_between_windows().with_credit(900).in_windows(60, 1531);
  job.repeat(20, [](SimulatedJob& run) {
    run.repeat(100, synced_training).repeat(100, [](SimulatedJob& token) {
      token.at(44).kernel("forward", 2 * millisecond);
      token.read_back();
      token.at(45).work(8 * millisecond);
    });
  });
  const Report report = job.repeat(10, synced_training).report();
  EXPECT_NEAR(report.stats.gpu_utilization.value(), 0.6, 0.02);
  EXPECT_NEAR(report.stats.throughput.value(), 100, 3);
  ASSERT_THAT(finding_ids(report), ElementsAre("host-work"));
  EXPECT_NEAR(report.findings[0].speedup.value().high, 1 / 0.6, 0.06);
  for (const Phase& phase : report.phases) {
    if (phase.kind != "training") continue;
    EXPECT_NEAR(double(phase.steps.value()), 100 * (phase.end_s - phase.start_s), 10);
    EXPECT_GT(phase.gpu_utilization.value_or(1), 0.9);
  }
}

TEST(Evaluations, AreJudgedByTheirShareOfTheWholeRun) {
  // Under the second period, no window shows one.
  for (const std::uint64_t period : {0, 540, 431}) {
    const Report report = with_evaluations(in_trainers_evaluation, 120, period);
    ASSERT_THAT(finding_ids(report), ElementsAre("evaluation-stall")) << period;
    const Finding& finding = report.findings[0];
    EXPECT_THAT(finding.evidence, ::testing::ContainsRegex("10 evaluations of 1.(19|2)")) << period;
    const double run_s = 22.1 - report.startup_s.value();
    EXPECT_NEAR(finding.speedup->high, run_s / (run_s - 12), 0.05) << period;
    EXPECT_NEAR(finding.speedup->low, run_s / (run_s - 9), 0.05) << period;
    EXPECT_EQ(finding.place.inside, "transformers: Trainer._evaluate");
    EXPECT_THAT(finding.fix, HasSubstr("eval_steps is 100 (train.py:48). Raise it to 2000, or"));
  }
}

TEST(Evaluations, TheLongestStaysAtTheCautiousEnd) {
  SimulatedJob job;
  for (const int batches : {300, 100, 100, 100}) {
    job.repeat(100, synced_training).repeat(batches, [](SimulatedJob& run) {
      in_trainers_evaluation(run);
      run.kernel("forward", 10 * millisecond);
      run.sync();
    });
  }
  const Report report = job.repeat(10, synced_training).report();
  ASSERT_THAT(finding_ids(report), ElementsAre("evaluation-stall"));
  EXPECT_NEAR(report.findings[0].speedup.value().low, 10.1 / 7.1, 0.03);
}

TEST(Evaluations, BetweenTraceWindowsAreAPhaseAndMakeNoSteps) {
  const Report report = with_evaluations(in_trainers_evaluation, 120, 540);
  EXPECT_NEAR(report.steps->mean_s, 0.010, 0.0005);
  EXPECT_NEAR(report.trace.extrapolation->steps.value(), 1010, 40);
  EXPECT_EQ(std::ranges::count(report.phases, "evaluation", &Phase::kind), 10);
}

TEST(Evaluations, OfTheUsersOwnAreBlamedOnTheLineThatCallsThem) {
  for (const char* name : {"evaluate", "run_validation", "estimate_loss"}) {
    const Report report = with_evaluations(in_users(name), 100);
    ASSERT_THAT(finding_ids(report), ElementsAre("evaluation-stall")) << name;
    EXPECT_EQ(report.findings[0].place.where, "train.py:61");
  }
}

TEST(Evaluations, AreNotAnyFunctionWithSuchAWord) {
  for (const char* name : {"evaluate_actions", "train_and_evaluate", "rollout"})
    EXPECT_THAT(finding_ids(with_evaluations(in_users(name), 100)), IsEmpty()) << name;
}

TEST(Evaluations, AreNoFunctionThatTrains) {
  const Entry trial = [](SimulatedJob& job) {
    job.at(61).into_own("evaluate", 12).into("torch/optim/adam.py", "step");
  };
  EXPECT_THAT(finding_ids(with_evaluations(trial, 100)), IsEmpty());
}

TEST(Evaluations, AreNoPartOfEveryStep) {
  SimulatedJob job;
  job.repeat(30, [](SimulatedJob& run) {
    run.at(61).into_own("evaluate", 12).kernel("reward", 50 * millisecond);
    run.read_back();
    train(run);
    run.kernel("adam", millisecond);
    run.sync();
  });
  EXPECT_THAT(finding_ids(job.report()), IsEmpty());
}

TEST(Evaluations, OfAUsualLengthAreNoFault) {
  EXPECT_THAT(finding_ids(with_evaluations(in_trainers_evaluation, 15)), IsEmpty());
}

TEST(Evaluations, DoNotIncludeTheWaitForTheTrainingThatWasQueued) {
  // In the first case, hardly a sample falls between two evaluations.
  for (const Nanos launching : {Nanos{0}, 50 * millisecond}) {
    SimulatedJob job;
    job.repeat(20, [&](SimulatedJob& run) {
      run.repeat(100, train).work(launching);
      run.at(61).into_own("evaluate", 12).kernel("forward", 50 * millisecond);
      run.read_back();
    });
    EXPECT_THAT(finding_ids(job.report()), IsEmpty()) << launching;
  }
}

}  // namespace
}  // namespace gpuwhy::testing

#include <gmock/gmock.h>

#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

void stalled_step(SimulatedJob& job) {
  train(job);
  job.sync();
}

void save_checkpoint(SimulatedJob& job, Nanos time) {
  job.at(61).into("transformers/trainer.py", "Trainer.train");
  job.into("transformers/trainer.py", "Trainer._maybe_log_save_evaluate");
  job.into("transformers/trainer.py", "Trainer._save_checkpoint");
  job.into("torch/serialization.py", "save").into("torch/serialization.py", "_save").work(time);
}

void collect_garbage(SimulatedJob& job, Nanos time) {
  job.at(30).into(std::string{collector_file}, "gc").work(time);
}

void compile_again(SimulatedJob& job, Nanos time) {
  job.at(20).into("torch/_dynamo/convert_frame.py", "_compile").work(time);
}

void write_histograms(SimulatedJob& job, Nanos time) {
  job.at(44).into("torch/utils/tensorboard/writer.py", "SummaryWriter.add_histogram");
  job.into("numpy/lib/_histograms_impl.py", "histogram").work(time);
}

struct StallCase {
  const char* id;
  void (*stall)(SimulatedJob&, Nanos);
  int steps_between;     ///< Of 10 ms, and the stall takes as long as they do.
  std::uint64_t period;  ///< Of the trace windows, in launches. 0 for none.
};

class RecurringStalls : public ::testing::TestWithParam<StallCase> {};

TEST_P(RecurringStalls, AreJudgedByTheirShareOfTheWholeRun) {
  const StallCase& given = GetParam();
  SimulatedJob job;
  job.sampled_between_windows().in_windows(60, given.period);
  const int stalls = 3000 / given.steps_between;
  for (int i = 0; i < stalls; ++i) {
    job.repeat(given.steps_between, stalled_step);
    given.stall(job, 10 * millisecond * given.steps_between);
  }
  const Report report = job.repeat(20, stalled_step).report();
  ASSERT_THAT(finding_ids(report), ElementsAre(given.id));
  EXPECT_NEAR(report.stats.gpu_utilization.value(), 0.5, 0.03);
  EXPECT_NEAR(report.stats.throughput.value(), 50, 3);
  const Speedup gain = report.findings[0].speedup.value();
  EXPECT_NEAR(gain.high, 2, 0.12);
  EXPECT_GT(gain.low, 1.5);
  EXPECT_THAT(report.findings[0].evidence,
              HasSubstr(given.stall == write_histograms ? "% of the time, while logs"
                                                        : "in " + std::to_string(stalls) + " "));
}

INSTANTIATE_TEST_SUITE_P(Kinds, RecurringStalls,
                         ::testing::Values(StallCase{"checkpoint-stall", save_checkpoint, 150, 0},
                                           StallCase{"checkpoint-stall", save_checkpoint, 150,
                                                     900},  // None is traced.
                                           StallCase{"checkpoint-stall", save_checkpoint, 150, 431},
                                           StallCase{"logging-stall", write_histograms, 1, 431},
                                           StallCase{"logging-stall", write_histograms, 50, 0},
                                           StallCase{"logging-stall", write_histograms, 150, 900},
                                           StallCase{"gc-pause", collect_garbage, 15, 0},
                                           StallCase{"gc-pause", collect_garbage, 15, 431},
                                           StallCase{"recompilation", compile_again, 200, 0},
                                           StallCase{"recompilation", compile_again, 200, 431}),
                         [](const auto& each) { return std::to_string(each.index); });

TEST(Stalls, LogsAreFoundThoughStepsWithoutOneTakeAsLong) {
  SimulatedJob job;
  for (int step = 0; step < 480; ++step) {
    const bool logs = step / 8 % 3 == 0;
    job.at(50).work((logs ? 300 : 400) * millisecond);
    stalled_step(job);
    if (logs) write_histograms(job, 100 * millisecond);
  }
  const Report report = job.report();
  ASSERT_THAT(finding_ids(report), ElementsAre("host-work", "logging-stall"));
  const double gain = 1 / (1 - 100.0 / 3 / 410);
  EXPECT_NEAR(report.findings[1].speedup.value().low, gain, 0.02);
  EXPECT_NEAR(report.findings[1].speedup.value().high, gain, 0.02);
}

TEST(Stalls, LongPausesOfTheJobsOwnCodeAreJudgedByTheirShareOfTheWholeRun) {
  // Under the first period, no window shows one.
  for (const std::uint64_t period : {900, 431, 0}) {
    SimulatedJob job;
    job.sampled_between_windows().in_windows(60, period).repeat(20, [](SimulatedJob& run) {
      run.repeat(100, stalled_step).at(50).work(1500 * millisecond);
      run.repeat(50, stalled_step);
    });
    const Report report = job.report();
    ASSERT_THAT(finding_ids(report), ElementsAre("host-work")) << period;
    EXPECT_EQ(report.findings[0].place.where, "train.py:50");
    EXPECT_NEAR(report.stats.gpu_utilization.value(), 0.5, 0.03) << period;
    EXPECT_NEAR(report.findings[0].speedup.value().high, 2, 0.12) << period;
  }
}

TEST(Stalls, APauseInEveryStepIsNoLongOneThoughFewSamplesLieBetweenThem) {
  SimulatedJob job;
  job.sampled_between_windows().in_windows(60, 900).repeat(2000, [](SimulatedJob& run) {
    run.at(50).work(30 * millisecond);
    stalled_step(run);
  });
  std::erase_if(job.tables.rows<StackSample>(), [count = 0](const StackSample& each) mutable {
    return each.weight_us > 0 && !each.in_pause && ++count % 20 != 0;
  });
  const Report report = job.report();
  EXPECT_NEAR(report.stats.gpu_utilization.value(), 0.25, 0.01);
  EXPECT_NEAR(report.stats.throughput.value(), 25, 1);
  EXPECT_EQ(std::ranges::count(report.phases, "stall", &Phase::kind), 0);
  EXPECT_NEAR(report.findings.at(0).speedup.value().high, 4, 0.2);
}

TEST(Stalls, ASaveIsAPhaseAndNamesTheFunctionInsideTheFramework) {
  SimulatedJob job;
  job.repeat(3, [](SimulatedJob& run) { save_checkpoint(run.repeat(100, stalled_step), second); });
  const Report report = job.repeat(10, stalled_step).report();
  const Place& place = report.findings.at(0).place;
  EXPECT_EQ(place.where, "train.py:61");
  EXPECT_EQ(place.inside, "transformers: Trainer._save_checkpoint → torch.save");
  EXPECT_EQ(std::ranges::count(report.phases, "saving", &Phase::kind), 3);
}

TEST(Stalls, TheCopiesOfASaveBetweenTraceWindowsAreNoSteps) {
  SimulatedJob job;
  job.sampled_between_windows().in_windows(60, 1'000'000);
  job.repeat(5, [](SimulatedJob& run) {
    run.repeat(100, stalled_step).repeat(100, [](SimulatedJob& tensor) {
      save_checkpoint(tensor, 10 * millisecond);
      tensor.read_back();
    });
  });
  const Report report = job.repeat(100, stalled_step).report();
  EXPECT_NEAR(report.stats.throughput.value(), 600 / to_seconds(job.end()), 1);
}

TEST(Stalls, AnEarlySaveIsNoWarmUpThoughTheLaterOnesAreNotTraced) {
  SimulatedJob job;
  job.sampled_between_windows().in_windows(60, 1'000'000).repeat(4, stalled_step);
  job.repeat(3, [](SimulatedJob& run) {
    save_checkpoint(run, second);
    run.repeat(100, stalled_step);
  });
  EXPECT_THAT(job.report().findings.at(0).evidence, HasSubstr("in 3 saves"));
}

TEST(Stalls, ASaveBeginsWhenTheQueuedStepsHaveRun) {
  SimulatedJob job;
  job.repeat(3, [](SimulatedJob& run) {
    run.repeat(100, [](SimulatedJob& step) {
      train(step);
      step.work(2 * millisecond);
    });
    save_checkpoint(run, 3 * second);
  });
  int saves = 0;
  for (const Phase& phase : job.repeat(10, stalled_step).report().phases) {
    if (phase.kind != "saving") continue;
    ++saves;
    EXPECT_NEAR(phase.end_s - phase.start_s, 2.2, 0.05);
  }
  EXPECT_EQ(saves, 3);
}

TEST(Stalls, TheSavesThatStayAreNotHiddenBehindQueuedSteps) {
  SimulatedJob job;
  job.repeat(10, [](SimulatedJob& run) {
    run.repeat(20, train);
    save_checkpoint(run, second);
  });
  const Speedup gain = job.repeat(10, train).report().findings.at(0).speedup.value();
  const double share = 1 - 1 / gain.high;
  EXPECT_NEAR(gain.low, 1 / (1 - 0.9 * share), 0.1);
}

TEST(Stalls, TheSlowLaunchesAfterOneGoWithIt) {
  const auto report_with = [](bool logs) {
    const auto launch = [](SimulatedJob& run, Nanos each) {
      for (int i = 0; i < 100; ++i) {
        run.at(20).work(each);
        run.kernel(i == 0 ? "embed" : "layer", 100 * microsecond);
      }
      run.sync();
    };
    SimulatedJob job;
    job.repeat(30, [&](SimulatedJob& run) {
      run.repeat(2, [&](SimulatedJob& step) { launch(step, 50 * microsecond); });
      if (logs) write_histograms(run, 100 * millisecond);
      launch(run, (logs ? 150 : 50) * microsecond);
    });
    return job.report();
  };
  const Report slow = report_with(true);
  EXPECT_EQ(slow.findings.at(0).id, "logging-stall");
  const double gain = slow.steps->mean_s / report_with(false).steps->mean_s;
  EXPECT_NEAR(slow.findings[0].speedup.value().high / gain, 1, 0.02);
}

TEST(Stalls, AreTheMainThreadsAlsoWhereTheAutogradThreadRunsPythonAndLaunchesMore) {
  SimulatedJob job;
  job.repeat(3, [](SimulatedJob& run) { save_checkpoint(run.repeat(100, stalled_step), second); });
  job.repeat(10, stalled_step);
  std::vector<StackSample>& samples = job.tables.rows<StackSample>();
  for (StackSample sample : std::vector{samples}) {
    if (sample.correlation == 0) continue;
    sample.thread = 2;
    sample.main_thread = false;
    samples.insert(samples.end(), 2, sample);
  }
  samples.push_back({second / 2, second / 2, samples[0].stack, 0, 2});
  EXPECT_THAT(finding_ids(job.report()), ElementsAre("checkpoint-stall"));
}

TEST(Stalls, OneSaveIsCalledOneAndGetsNoGain) {
  SimulatedJob job;
  save_checkpoint(job.repeat(200, stalled_step), 2 * second);
  const Finding finding = job.repeat(10, stalled_step).report().findings.at(0);
  EXPECT_THAT(finding.evidence, HasSubstr("One save of 2.0"));
  EXPECT_FALSE(finding.speedup);
}

TEST(Stalls, ACollectionIsNotTheFaultOfTheLineThatAllocated) {
  SimulatedJob job;
  job.repeat(30, [](auto& run) { collect_garbage(run.repeat(10, stalled_step), second / 10); });
  const Finding finding = job.repeat(10, stalled_step).report().findings.at(0);
  EXPECT_EQ(finding.place.where, "");
  EXPECT_THAT(finding.fix, HasSubstr("gc.freeze()"));
}

TEST(Stalls, ThoseThatTheGpusQueueHidesCostNothing) {
  SimulatedJob job;
  job.sampled_between_windows().in_windows(60, 431).repeat(150, [](SimulatedJob& run) {
    collect_garbage(run.repeat(20, train), 80 * millisecond);
    run.at(23).sync();
  });
  const Report report = job.report();
  EXPECT_THAT(finding_ids(report), IsEmpty());
  EXPECT_GT(report.stats.gpu_utilization, 0.95);
}

TEST(Stalls, ALoggerThatWaitsForATensorTakesNoTimeFromTheLoader) {
  SimulatedJob job;
  job.sampled_between_windows().in_windows(60, 431).repeat(300, [](SimulatedJob& run) {
    run.at(9).into("torch/utils/data/dataloader.py", "__next__").work(20 * millisecond);
    run.repeat(4, train).at(44).into("torch/utils/tensorboard/writer.py", "add_scalar");
    run.into("torch/utils/tensorboard/_convert_np.py", "make_np").read_back();
  });
  const Report report = job.report();
  EXPECT_THAT(finding_ids(report), ElementsAre("input-stall"));
  EXPECT_NEAR(report.steady.share(report.steady.idle[IdleCause::input]), 0.33, 0.03);
}

TEST(Stalls, MoreWorkersHideALoadersLongWaitsBehindTheOtherSteps) {
  SimulatedJob job;
  job.tables.catalog.run.cpu_cores = 16;
  job.sampled_between_windows().in_windows(60, 431).repeat(20, [](SimulatedJob& run) {
    run.repeat(100, stalled_step).at(10).into("torch/utils/data/dataloader.py", "__next__");
    run.with_setting("num_workers", "2").work(second);
  });
  const Report report = job.repeat(10, stalled_step).report();
  ASSERT_THAT(finding_ids(report), ElementsAre("input-stall"));
  EXPECT_NEAR(report.findings[0].speedup.value().low, 2, 0.05);
}

TEST(Stalls, PicklesAndPicturesAreSavesAndLogsOnlyInAJobThatTrains) {
  const auto findings = [](bool trains, bool pickles) {
    SimulatedJob job;
    if (trains) job.at(5).into("torch/optim/adam.py", "step");
    job.repeat(10, [&](SimulatedJob& run) {
      run.repeat(50, stalled_step).at(77);
      if (!pickles) run.into("matplotlib/figure.py", "Figure.savefig");
      run.work(500 * millisecond);
    });
    job.repeat(10, stalled_step);
    if (pickles)
      std::ranges::replace(job.tables.catalog.names, std::string{"line 77"},
                           std::string{"pickle.dump(state, file)"});
    return finding_ids(job.report());
  };
  EXPECT_THAT(findings(true, true), ElementsAre("checkpoint-stall"));
  EXPECT_THAT(findings(true, false), ElementsAre("logging-stall"));
  EXPECT_THAT(findings(false, true), ElementsAre("host-work"));
  EXPECT_THAT(findings(false, false), ElementsAre("host-work"));
}

TEST(Stalls, AServerThatWaitsForRequestsGetsItsLoadAndNoFinding) {
  for (const std::uint64_t period : {0, 431}) {
    SimulatedJob job;
    job.sampled_between_windows().in_windows(60, period).repeat(400, [](SimulatedJob& server) {
      server.at(9).into("asyncio/base_events.py", "_run_once").into("selectors.py", "select");
      server.work(200 * millisecond);
      server.repeat(5, stalled_step);
    });
    const Report report = job.report();
    EXPECT_THAT(finding_ids(report), IsEmpty());
    EXPECT_THAT(report.bound, ::testing::ContainsRegex("has work (19|20|21)% of the time"));
  }
}

TEST(Stalls, AWaitForALoadersPipeIsNoWaitForRequests) {
  SimulatedJob job;
  job.repeat(100, [](SimulatedJob& run) {
    run.at(9).into("torch/utils/data/dataloader.py", "__next__").into("selectors.py", "select");
    run.work(40 * millisecond);
    stalled_step(run);
  });
  EXPECT_THAT(job.report().findings, Contains(Field(&Finding::id, "input-stall")));
}

}  // namespace
}  // namespace gpuwhy::testing

#include <gmock/gmock.h>

#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* loader_file = "torch/utils/data/dataloader.py";

/// Runs a step with and without its fault. The one finding must name it and predict the gain.
void expect_only_finding(const std::string& id, const std::string& where,
                         const std::function<void(SimulatedJob&, bool)>& step) {
  const Report faulty = SimulatedJob{}.repeat(100, [&](auto& job) { step(job, true); }).report();
  const Report fixed = SimulatedJob{}.repeat(100, [&](auto& job) { step(job, false); }).report();
  ASSERT_THAT(finding_ids(faulty), ElementsAre(id));
  EXPECT_THAT(finding_ids(fixed), IsEmpty());
  const Finding& finding = faulty.findings[0];
  EXPECT_EQ(finding.place.where, where);
  const double gain = faulty.steps->mean_s / fixed.steps->mean_s;
  EXPECT_LE(finding.speedup->low, gain);
  EXPECT_GE(finding.speedup->high * 1.01, gain);
  EXPECT_NEAR(faulty.replay->error, 0, 0.02);
}

TEST(Findings, BlamesTheLoaderForTheSyncBehindIt) {
  expect_only_finding("input-stall", "train.py:10", [](SimulatedJob& job, bool faulty) {
    if (faulty) job.at(10, loader_file).work(30 * millisecond);
    job.at(11).upload(1 << 20);
    train(job);
    job.at(30).sync();
  });
}

TEST(Findings, NamesHostWork) {
  expect_only_finding("host-work", "train.py:31", [](SimulatedJob& job, bool faulty) {
    train(job);
    job.at(30).sync();
    if (faulty) job.at(31).work(8 * millisecond);
  });
}

TEST(Findings, NamesCudnnsAttentionPlansOnlyIfTheTimeIsInItsOperator) {
  const auto fix_with = [](Nanos before, Nanos within) {
    const auto step = [=](SimulatedJob& job) {
      train(job);
      job.at(30).sync();
      job.at(31).work(before);
      job.operation("aten::_cudnn_attention_forward", "", 1, [&] {
        job.at(32).into("torch/nn/functional.py", "attention").work(within);
        job.kernel("attention", 10 * microsecond);
      });
    };
    return SimulatedJob{}.repeat(100, step).report().findings.at(0).fix;
  };
  EXPECT_THAT(fix_with(microsecond, 30 * millisecond), HasSubstr("enable_cudnn_sdp(False)"));
  EXPECT_THAT(fix_with(30 * millisecond, 20 * microsecond), HasSubstr("Do this work on the GPU"));
}

TEST(Findings, SaysWhenTheHostLacksACore) {
  const auto finding_with = [](double wait, const char* file) {
    SimulatedJob job;
    job.repeat(100, [&](SimulatedJob& step) {
      train(step);
      step.at(30).sync();
      step.at(31, file).work(40 * millisecond);
    });
    for (Nanos time = 0; time < job.now(); time += second / 5) {
      job.tables.rows<HostReading>().push_back(
          {.start = time, .core_wait_ms = std::uint64_t(wait * double(time) / millisecond)});
    }
    return job.report().findings.at(0);
  };
  const Finding starved = finding_with(0.5, "work.py");
  EXPECT_THAT(starved.evidence, HasSubstr("For 50% of the time, the main thread waited"));
  EXPECT_TRUE(starved.fix.starts_with("First free a core"));
  EXPECT_FALSE(finding_with(0.12, "work.py").fix.starts_with("First free a core"));
  EXPECT_FALSE(finding_with(0.5, loader_file).fix.starts_with("First free a core"));
}

TEST(Findings, CountsManyShortRoundTripsAsOneSync) {
  expect_only_finding("host-sync", "train.py:41", [](SimulatedJob& job, bool faulty) {
    job.at(39).kernel("begin", 100 * microsecond);
    for (int i = 0; i < 20; ++i) {
      job.at(40).work(20 * microsecond);
      job.kernel("norm", 100 * microsecond);
      job.at(41).work(20 * microsecond);
      if (faulty) job.sync();
    }
  });
}

TEST(Findings, NamesLaunchOverhead) {
  expect_only_finding("launch-bound", "train.py:20", [](SimulatedJob& job, bool faulty) {
    for (int i = 0; i < 100; ++i) {
      job.at(20).work(faulty ? 60 * microsecond : 0);
      job.kernel(i == 0 ? "at::native::embed" : "layer", 25 * microsecond);
    }
  });
}

TEST(Findings, LaunchOverheadNamesTheWaitsThatRuleOutAGraph) {
  const auto first_finding = [](int waits) {
    const auto step = [&](SimulatedJob& job) {
      for (int i = 0; i < 300; ++i) {
        job.at(20).work(60 * microsecond);
        job.kernel(i == 0 ? "at::native::embed" : "layer", 25 * microsecond);
      }
      for (int i = 0; i < waits; ++i) {
        job.at(30).work(30 * microsecond);
        job.kernel("compare", 5 * microsecond);
        job.sync();
      }
    };
    return SimulatedJob{}.repeat(60, step).report().findings.at(0);
  };
  const Finding many = first_finding(24);
  EXPECT_EQ(many.id, "launch-bound");
  EXPECT_THAT(many.evidence, HasSubstr("Waits for results at train.py:30 add"));
  EXPECT_THAT(many.fix, ::testing::StartsWith("First read those results"));
  EXPECT_THAT(first_finding(1).fix, ::testing::StartsWith("Compile"));
}

TEST(Findings, WaitsComeBeforeTheLateLaunchesOfTheirOwnLine) {
  const auto ids_with_waits_at = [](std::uint32_t line) {
    const auto step = [&](SimulatedJob& job) {
      for (int i = 0; i < 300; ++i) {
        job.at(20).work(60 * microsecond);
        job.kernel(i == 0 ? "at::native::embed" : "layer", 25 * microsecond);
      }
      for (int i = 0; i < 100; ++i) {
        job.at(line).work(30 * microsecond);
        job.kernel("compare", 30 * microsecond);
        job.sync();
      }
    };
    return finding_ids(SimulatedJob{}.repeat(60, step).report());
  };
  EXPECT_THAT(ids_with_waits_at(20), ElementsAre("host-sync", "launch-bound"));
  EXPECT_THAT(ids_with_waits_at(30), ElementsAre("launch-bound", "host-sync"));
}

TEST(Findings, OnlyTheHopefulEndCountsOnOneSlowBatch) {
  const auto gain_with = [](Nanos slowest) {
    int steps = 0;
    const auto step = [&](SimulatedJob& job) {
      job.at(10, loader_file).work(++steps == 12 ? slowest : 30 * millisecond);
      train(job);
      job.at(30).sync();
    };
    const Report report = SimulatedJob{}.repeat(25, step).report();
    return std::ranges::max(report.findings, {},
                            [](const Finding& each) { return each.speedup.has_value(); })
        .speedup.value();
  };
  const Speedup even = gain_with(30 * millisecond);
  const Speedup brief = gain_with(200 * millisecond);
  EXPECT_LT(brief.low, 0.9 * even.low);
  EXPECT_GT(brief.high, even.high);
  EXPECT_LT(gain_with(2 * second).high, 1.5);
}

TEST(Findings, BriefPausesThatNoSampleReachedGoWithThoseThatOneDid) {
  const auto ids_within = [](const std::string& library) {
    const auto step = [&](SimulatedJob& job) {
      for (int i = 0; i < 200; ++i) {
        job.at(20, library).work(300 * microsecond);
        job.kernel("layer " + std::to_string(i), 25 * microsecond);
      }
    };
    return finding_ids(SimulatedJob{}.repeat(12, step).report());
  };
  EXPECT_THAT(ids_within("torch/nn/functional.py"), ElementsAre("launch-bound"));
  EXPECT_THAT(ids_within(""), ElementsAre("host-work"));
}

TEST(Findings, NamesPageableCopies) {
  expect_only_finding("pageable-copy", "train.py:11", [](SimulatedJob& job, bool faulty) {
    job.at(11).upload(32 << 20, faulty);
    train(job);
  });
}

TEST(Findings, NamesCopiesThatCouldOverlap) {
  expect_only_finding("copy-bound", "train.py:11", [](SimulatedJob& job, bool faulty) {
    if (faulty) job.at(11).upload(400 << 20);
    train(job);
  });
}

TEST(Findings, NamesAllocationsInTheLoop) {
  expect_only_finding("allocation-churn", "train.py:35", [](SimulatedJob& job, bool faulty) {
    train(job);
    if (faulty) job.at(35).call(CallKind::allocation, 16 * millisecond);
  });
}

TEST(Findings, OneOffAllocationsAreNoChurn) {
  SimulatedJob job;
  for (int i = 0; i < 10; ++i) {
    job.kernel("k" + std::to_string(i), millisecond);
    job.sync();
    job.call(CallKind::allocation, i == 2 || i == 5 ? 3 * second : 10 * microsecond);
  }
  EXPECT_THAT(finding_ids(job.report()), IsEmpty());
}

TEST(Findings, AllocationsInEveryFifthStepAreChurn) {
  const auto five_steps = [](SimulatedJob& job) {
    job.repeat(5, train).sync();
    job.call(CallKind::allocation, 30 * millisecond);
  };
  SimulatedJob job;
  job.repeat(3, five_steps).repeat(5, train);
  EXPECT_THAT(finding_ids(job.report()), ElementsAre("allocation-churn"));
}

TEST(Findings, ASyncIsNotToBlameWhileAnotherGpuWorks) {
  const auto step = [](SimulatedJob& job) {
    job.on_gpu(0).kernel("forward", 5 * millisecond);
    job.on_gpu(1).kernel("head", 10 * millisecond);
    job.on_gpu(0).kernel("backward", 10 * millisecond);
    job.sync();
  };
  EXPECT_THAT(finding_ids(SimulatedJob{}.repeat(30, step).report()), IsEmpty());
}

TEST(Findings, AllocationsAloneShowThatMemoryIsFull) {
  SimulatedJob job;
  job.tables.rows<MemoryEvent>() = {{.bytes = std::uint64_t{79} << 30, .kind = MemoryKind::device}};
  const Report report = job.repeat(10, train).report();
  ASSERT_THAT(finding_ids(report), ElementsAre("memory-pressure"));
  EXPECT_THAT(report.findings[0].evidence, HasSubstr("79.0 GiB of 80.0 GiB"));
}

TEST(Findings, NamesSmallGrids) {
  expect_only_finding("small-grid", "train.py:25", [](SimulatedJob& job, bool faulty) {
    train(job);
    job.at(25).kernel("scan", faulty ? 20 * millisecond : millisecond, faulty ? 4 : 528);
  });
}

TEST(Findings, NamesMatrixProductsWithoutTensorCores) {
  expect_only_finding("no-tensor-cores", "train.py:25", [](SimulatedJob& job, bool faulty) {
    train(job);
    job.at(25).kernel(faulty ? "ampere_sgemm_128x64_nn" : "ampere_s16816gemm_fp16",
                      (faulty ? 28 : 4) * millisecond);
  });
}

TEST(Findings, OnePlaceIsNotPromisedTheGainOfAll) {
  const auto step = [](SimulatedJob& job) {
    for (const auto& [name, ms] : {std::pair{"tokenize", 6}, {"augment", 5}, {"log", 4}}) {
      job.kernel(name, millisecond);
      job.sync();
      job.range(name, [&job, time = ms * millisecond] { job.work(time); });
    }
  };
  const Finding finding = SimulatedJob{}.repeat(50, step).report().findings.at(0);
  EXPECT_EQ(finding.place.where, "tokenize");
  EXPECT_THAT(finding.evidence, HasSubstr("40% in tokenize, 34% in augment, 26% in log"));
  EXPECT_NEAR(finding.speedup->high, 18.0 / 12, 0.02);
}

TEST(Findings, ALongWaitDoesNotTakeTheBlameForLaterStepsLaunches) {
  const auto request = [](SimulatedJob& job) {
    job.kernel("prefill", 40 * millisecond);
    job.repeat(30, [](SimulatedJob& j) {
      for (int i = 0; i < 25; ++i) {
        j.work(30 * microsecond);
        j.kernel("layer " + std::to_string(i), 10 * microsecond);
      }
      j.read_back();
    });
  };
  EXPECT_EQ(SimulatedJob{}.repeat(12, request).report().findings.at(0).id, "launch-bound");
}

TEST(Findings, RanksByGain) {
  const auto step = [](SimulatedJob& job) {
    job.at(10, loader_file).work(6 * millisecond);
    train(job);
    job.at(30).sync();
    job.at(31).work(25 * millisecond);
    job.kernel("metric", 10 * microsecond);
  };
  EXPECT_THAT(finding_ids(SimulatedJob{}.repeat(100, step).report()),
              ElementsAre("host-work", "input-stall"));
}

TEST(Findings, AHealthyJobGetsItsBoundInstead) {
  SimulatedJob job;
  job.repeat(200, train)
      .read_counters({.activity_window = second / 10,
                      .activity = {.sm_active = 0.95, .tensor_active = 0.8},
                      .sm_clock_mhz = 1400,
                      .throttle_reasons = throttle::power_cap});
  const Report report = job.report();
  EXPECT_THAT(finding_ids(report), IsEmpty());
  EXPECT_THAT(report.bound, HasSubstr("tensor cores (80% active)"));
}

TEST(Findings, WorkThatStartsLateOnASharedGpuMayWaitForTheOtherProcess) {
  for (const std::uint32_t others : {0, 1}) {
    SimulatedJob job;
    job.repeat(100, train).read_counters({.other_processes = others});
    for (GpuOp& op : job.tables.rows<GpuOp>()) op.start = op.end - (op.end - op.start) / 10;
    const std::string bound = job.report().bound;
    EXPECT_THAT(bound, HasSubstr("idle 90% of the time"));
    EXPECT_EQ(bound.find("other process") != std::string::npos, others > 0);
  }
}

TEST(Findings, AGainUnderFivePercentIsNoFinding) {
  const auto step = [](SimulatedJob& job) {
    train(job);
    job.sync();
    job.at(10, loader_file).work(400 * microsecond);
  };
  EXPECT_THAT(finding_ids(SimulatedJob{}.repeat(100, step).report()), IsEmpty());
}

TEST(Findings, ASlowCopyIsNotAlsoAnInputStall) {
  const auto step = [](SimulatedJob& job) {
    job.at(11).upload(400 << 20, true);
    train(job);
  };
  EXPECT_THAT(finding_ids(SimulatedJob{}.repeat(50, step).report()), ElementsAre("pageable-copy"));
}

TEST(Findings, HeatIsThrottling) {
  SimulatedJob job;
  job.repeat(200, train)
      .read_counters(
          {.temperature_c = 88, .sm_clock_mhz = 1000, .throttle_reasons = throttle::thermal});
  const Report report = job.report();
  ASSERT_THAT(finding_ids(report), ElementsAre("throttled"));
  EXPECT_NEAR(report.findings[0].speedup->high, 2, 0.01);
}

TEST(Findings, FullMemoryIsTheCauseOfItsAllocations) {
  SimulatedJob job;
  job.repeat(100, [](SimulatedJob& j) {
    train(j);
    j.call(CallKind::allocation, 16 * millisecond);
  });
  const std::uint64_t held = std::uint64_t{79} << 30;
  job.read_counters({.memory_used_bytes = held, .job_memory_bytes = held, .job_processes = 1});
  EXPECT_THAT(finding_ids(job.report()), ElementsAre("memory-pressure"));
}

TEST(Findings, OnlyAnAssignedGpuCanBeUnused) {
  SimulatedJob job;
  job.tables.catalog.gpus.push_back({.index = 1, .uuid = "GPU-1", .visible_to_job = true});
  job.repeat(100, train)
      .read_counters({.gpu = 1, .utilization = 0, .job_processes = 0, .other_processes = 0});
  EXPECT_THAT(finding_ids(job.report()), IsEmpty());
  job.tables.catalog.run.visible_devices = "0,1";
  EXPECT_THAT(finding_ids(job.report()), ElementsAre("unused-gpu"));
  EXPECT_EQ(job.report().gpus.size(), 1);
}

TEST(Findings, SlowStartupComesLastAndOnlyFromThirtySeconds) {
  const auto findings_after = [](Nanos startup) {
    SimulatedJob job;
    job.at(1).work(startup);
    return finding_ids(job.repeat(100,
                                  [](SimulatedJob& j) {
                                    j.at(10, loader_file).work(30 * millisecond);
                                    train(j);
                                  })
                           .report());
  };
  EXPECT_THAT(findings_after(29 * second), ElementsAre("input-stall"));
  EXPECT_THAT(findings_after(31 * second), ElementsAre("input-stall", "slow-startup"));
}

TEST(Findings, ASuspensionIsNoSlowStartup) {
  SimulatedJob job;
  job.at(1).work(40 * second);
  job.tables.rows<Suspension>().push_back({second, 31 * second});
  EXPECT_THAT(finding_ids(job.repeat(100, train).report()), ElementsAre());
}

TEST(Findings, WithoutPythonThePlaceIsTheOpenRange) {
  const auto step = [](SimulatedJob& job) {
    job.kernel("solve", 5 * millisecond);
    job.sync();
    job.range("check residual", [&] { job.work(9 * millisecond); });
  };
  const Report report = SimulatedJob{}.repeat(50, step).report();
  ASSERT_THAT(finding_ids(report), ElementsAre("host-work"));
  EXPECT_EQ(report.findings[0].place.where, "check residual");
}

}  // namespace
}  // namespace gpuwhy::testing

#include <gmock/gmock.h>

#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

SimulatedJob& in_loader(SimulatedJob& job) {
  return job.into("torch/utils/data/dataloader.py", "_BaseDataLoaderIter.__next__");
}

SimulatedJob& in_trainer(SimulatedJob& job) {
  return job.at(61).into("transformers/trainer.py", "Trainer.train");
}

/// Each step waits 45 ms where `move` puts the thread, and works for 10.
Finding stall_in(SimulatedJob& job, const std::function<void(SimulatedJob&)>& move) {
  job.repeat(60, [&](SimulatedJob& run) {
    move(run);
    run.work(45 * millisecond);
    train(run);
    run.sync();
  });
  return job.report().findings.at(0);
}

Finding launch_bound(SimulatedJob& job, const std::string& kernel,
                     const std::function<void(SimulatedJob&)>& move) {
  job.repeat(200, [&](SimulatedJob& run) {
    move(run);
    for (int i = 0; i < 50; ++i) {
      run.kernel(kernel + std::to_string(i), 2 * microsecond);
      run.work(20 * microsecond);
    }
  });
  return job.report().findings.at(0);
}

TEST(Advice, SizesTheWorkersAndLeavesOutWhatIsOnAlready) {
  SimulatedJob job;
  in_loader(job.at(9)).with_setting("num_workers", "2", "data.py:7");
  job.with_setting("pin_memory", "True").with_setting("persistent_workers", "True");
  const Finding finding = stall_in(job, [](auto& run) { in_loader(run.at(9)); });
  // Two workers take 55 ms for a batch, so eleven take the 10 ms of a step, or just over.
  EXPECT_THAT(
      finding.fix,
      ::testing::MatchesRegex("The DataLoader's num_workers is 2 .data.py:7.. Raise it to 1[23]."));
  const Setting setting = finding.setting.value();
  EXPECT_EQ(setting.name + setting.value + setting.where, "num_workers2data.py:7");
}

TEST(Advice, TakesTheSettingOfTheLoaderThatStalls) {
  SimulatedJob job;
  in_loader(job.at(9)).with_setting("num_workers", "0");
  in_loader(job.at(40)).with_setting("num_workers", "8");
  EXPECT_EQ(stall_in(job, [](auto& run) { in_loader(run.at(9)); }).setting.value().value, "0");
}

TEST(Advice, WarnsThatWorkersRepeatAnIterableDataset) {
  SimulatedJob job;
  in_loader(job.at(9)).with_setting("num_workers", "0").with_setting("dataset_kind", "1");
  EXPECT_THAT(stall_in(job, [](auto& run) { in_loader(run.at(9)); }).fix,
              HasSubstr("get_worker_info()"));
}

TEST(Advice, GoesByThePackageAndNotByTheNameOfItsEnvironment) {
  SimulatedJob job;
  const Finding finding = launch_bound(job, "fusion", [](auto& run) {
    run.at(9, "datasets/envs/torch/lib/python3.12/site-packages/jax/_src/dispatch.py");
  });
  EXPECT_THAT(finding.fix, HasSubstr("jax.jit"));
}

TEST(Advice, UsesTrainersWordsAlsoWhereNoSettingWasRead) {
  SimulatedJob job;
  const Finding finding = stall_in(job, [](auto& run) { in_loader(in_trainer(run)); });
  EXPECT_THAT(finding.fix, HasSubstr("dataloader_num_workers"));
  EXPECT_THAT(finding.fix, Not(HasSubstr("DataLoader")));
  EXPECT_FALSE(finding.setting);
}

TEST(Advice, NamesNoOtherFrameworksFunctions) {
  const auto fix_of = [](const char* kernel, const char* library) {
    SimulatedJob job;
    return launch_bound(job, kernel, [&](auto& run) { run.at(9, library); }).fix;
  };
  EXPECT_THAT(fix_of("at::native::add", ""), AllOf(HasSubstr("torch"), Not(HasSubstr("jax"))));
  EXPECT_THAT(fix_of("fusion", "jax/_src/dispatch.py"),
              AllOf(HasSubstr("jax.jit"), Not(HasSubstr("torch"))));
  EXPECT_THAT(fix_of("add", "cupy/core.py"), AllOf(Not(HasSubstr("jax")), Not(HasSubstr("torch"))));
}

TEST(Advice, OnASlowStartNamesOnlyTheCacheOfTheFrameworkInUse) {
  SimulatedJob job;
  job.at(3).work(40 * second);
  job.repeat(100, [](SimulatedJob& run) { run.at(9).kernel("at::native::add", 10 * millisecond); });
  const Finding finding = job.report().findings.at(0);
  EXPECT_EQ(finding.id, "slow-startup");
  EXPECT_THAT(finding.fix, AllOf(HasSubstr("TORCHINDUCTOR_CACHE_DIR"), Not(HasSubstr("JAX"))));
}

TEST(Advice, OnASlowStartBeforeCudaBlamesNoLine) {
  SimulatedJob job;
  job.at(3).work(40 * second);
  job.repeat(100, [](SimulatedJob& run) { run.at(9).kernel("at::native::add", 10 * millisecond); });
  std::erase_if(job.tables.rows<StackSample>(), [](auto& row) { return row.start < 35 * second; });
  const Finding finding = job.report().findings.at(0);
  EXPECT_EQ(finding.place.where, "");
  EXPECT_THAT(finding.evidence, HasSubstr("35.0 s of that come before it first uses CUDA"));
  EXPECT_THAT(finding.fix, AllOf(HasSubstr("importtime"), Not(HasSubstr("CACHE_DIR"))));
}

TEST(Advice, NeverAsksForALargerBatchWhereMemoryIsFull) {
  for (const std::uint64_t used : {8, 79}) {
    SimulatedJob job;
    job.tables.rows<GpuReading>().push_back({.memory_used_bytes = used << 30});
    in_trainer(job).with_setting("per_device_train_batch_size", "1");
    job.with_setting("torch_compile", "False");
    const Finding finding = launch_bound(job, "at::native::add", in_trainer);
    EXPECT_EQ(finding.setting.value().name,
              used == 8 ? "per_device_train_batch_size" : "torch_compile");
  }
}

TEST(Advice, JoiningTwoMicroBatchesIsPromisedNoMoreThanTwice) {
  SimulatedJob job;
  in_trainer(job).with_setting("per_device_train_batch_size", "1");
  job.with_setting("gradient_accumulation_steps", "2");
  job.repeat(200, [](SimulatedJob& run) {
    in_trainer(run);
    for (int i = 0; i < 100; ++i) {
      run.kernel("at::native::add_backward" + std::to_string(i % 50), 2 * microsecond);
      run.work(20 * microsecond);
    }
    run.kernel("multi_tensor_apply_kernel", 2 * microsecond);
  });
  const Finding finding = job.report().findings.at(0);
  EXPECT_THAT(finding.fix, HasSubstr("Lower gradient_accumulation_steps from 2"));
  EXPECT_NEAR(finding.speedup.value().low, 2, 0.01);
  EXPECT_GT(finding.speedup->high, 8);
}

TEST(Advice, JoiningMicroBatchesLeavesTheHostsOtherWork) {
  SimulatedJob job;
  in_trainer(job).with_setting("per_device_train_batch_size", "1");
  job.with_setting("gradient_accumulation_steps", "4");
  job.repeat(100, [](SimulatedJob& run) {
    in_trainer(run);
    for (int i = 0; i < 1600; ++i) {
      run.kernel("at::native::add_backward" + std::to_string(i % 400), 2 * microsecond);
      run.work(20 * microsecond);
    }
    run.kernel("multi_tensor_apply_kernel", 2 * microsecond);
    run.at(30).work(5 * millisecond);
  });
  const Finding finding = job.report().findings.at(0);
  EXPECT_EQ(finding.id, "launch-bound");
  EXPECT_NEAR(finding.speedup.value().low, (40 + 5) / (40.0 / 4 + 5), 0.05);
}

TEST(Advice, TakesNoMicroBatchesAwayFromRanksThatWaitForCollectives) {
  for (const bool communicates : {false, true}) {
    SimulatedJob job;
    in_trainer(job).with_setting("gradient_accumulation_steps", "8");
    const Finding finding = launch_bound(job, "at::native::add", [&](SimulatedJob& run) {
      if (!communicates) return (void)in_trainer(run);
      in_trainer(run).kernel("ncclDevKernel_AllReduce", 400 * microsecond);
      run.sync();
    });
    EXPECT_EQ(finding.id, "launch-bound");
    EXPECT_EQ(finding.fix.find("Lower gradient_accumulation") == std::string::npos, communicates);
  }
}

TEST(Advice, NoFindingAsksForMoreOfAMemoryThatAnotherCallsFull) {
  const std::pair<const char*, void (*)(SimulatedJob&)> faults[] = {
      {"host-work", [](SimulatedJob& run) { run.at(9).work(40 * millisecond); }},
      {"copy-bound", [](SimulatedJob& run) { run.upload(2000 << 20); }},
      {"small-grid", [](SimulatedJob& run) { run.kernel("few_blocks", 40 * millisecond, 4); }}};
  for (const auto& [id, fault] : faults) {
    for (const std::uint64_t used : {8, 79}) {
      SimulatedJob job;
      job.tables.rows<GpuReading>().push_back({.memory_used_bytes = used << 30});
      for (int step = 0; step < 30; ++step) {
        fault(job);
        train(job);
        job.sync();
      }
      const Finding finding = job.report().findings.at(0);
      EXPECT_EQ(finding.id, id);
      EXPECT_EQ(::testing::Value(finding.fix, ::testing::ContainsRegex("on the GPU|batch the")),
                used == 8)
          << id;
    }
  }
}

TEST(Advice, ComesInTheOrderOfItsGain) {
  // The input takes longer than the launches, but a graph would also hide it behind the GPU's work.
  SimulatedJob job;
  job.repeat(100, [](SimulatedJob& run) {
    in_loader(run.at(9)).work(4 * millisecond);
    run.at(10).repeat(150, [](SimulatedJob& part) {
      part.kernel("small", 20 * microsecond);
      part.work(35 * microsecond);
    });
  });
  const Report report = job.report();
  ASSERT_THAT(finding_ids(report), ::testing::ElementsAre("launch-bound", "input-stall"));
  EXPECT_GT(report.findings[0].speedup->low, report.findings[1].speedup->low);
}

TEST(Advice, BlamesNoTrainerOptionForTheUsersOwnWait) {
  SimulatedJob job;
  in_trainer(job).with_setting("logging_nan_inf_filter", "True");
  job.repeat(2000, [](SimulatedJob& run) {
    in_trainer(run).into("transformers/trainer.py", "Trainer._run_epoch");
    run.into("torchmetrics/metric.py", "Metric.update").kernel("at::native::sum", 20 * microsecond);
    run.read_back();
    run.work(100 * microsecond);
  });
  const Finding finding = job.report().findings.at(0);
  EXPECT_EQ(finding.id, "host-sync");
  EXPECT_EQ(finding.place.inside, "torchmetrics: Metric.update");
  EXPECT_FALSE(finding.setting);
}

}  // namespace
}  // namespace gpuwhy::testing

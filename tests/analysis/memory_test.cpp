#include <gmock/gmock.h>

#include <bit>

#include "analysis/simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;

/// Steps of 100 ms that allocate on line 7.
class AllocatingJob : public SimulatedJob {
 public:
  /// `bytes_in_step` is given the step's number, from 1.
  void train(int steps, const std::function<std::uint64_t(int)>& bytes_in_step) {
    for (int step = 1; step <= steps; ++step) {
      at(3).kernel("forward", 50 * millisecond);
      kernel("backward", 50 * millisecond);
      if (const std::uint64_t bytes = bytes_in_step(step)) allocate(bytes);
      sync();
    }
  }

  void allocate(std::uint64_t bytes) {
    const Correlation call = sampled_call();
    tables.rows<MemoryEvent>().push_back(
        {.start = now(), .bytes = bytes, .call = call, .address = call});
  }

  void run_out(std::uint64_t bytes) {
    tables.rows<FailedCall>().push_back({.start = now(),
                                         .bytes = bytes,
                                         .error = out_of_memory_error,
                                         .correlation = sampled_call(),
                                         .is_gpu_known = true});
    fail();
  }

  void fail() {
    tables.catalog.end = RunEnd{now() + second, 1};
    tables.catalog.processes[0].ended = now() + second;
  }

  bool is_loading = false;

 private:
  Correlation sampled_call() {
    at(7);
    if (is_loading) into("transformers/modeling_utils.py", "from_pretrained");
    // A sample by the clock gives the line's stack.
    work(2 * sample_interval);
    StackSample sample = tables.rows<StackSample>().back();
    sample.start = sample.end = now();
    sample.correlation = ++last_call_;
    tables.rows<StackSample>().push_back(sample);
    return last_call_;
  }

  Correlation last_call_ = 1 << 30;
};

const Finding* growth_in(const Report& report) {
  const auto found = std::ranges::find(report.findings, "memory-growth", &Finding::id);
  return found != report.findings.end() ? &*found : nullptr;
}

TEST(MemoryGrowth, GivesTheRateTheLineAndTheTimeLeft) {
  AllocatingJob job;
  job.train(200, [](int) { return 256 * mebibyte; });
  const Report report = job.report();
  const Finding* found = growth_in(report);
  ASSERT_NE(found, nullptr);
  EXPECT_EQ(found->place.where, "train.py:7");
  // 120 more steps fill the 80 GiB.
  EXPECT_THAT(found->evidence,
              ::testing::ContainsRegex(R"(grew by 25[4-8] MiB a step .* another 1[12]\.[0-9] s)"));
}

TEST(MemoryGrowth, IsNotACacheThatWarmsUpOrAModelThatLoads) {
  const std::function<std::uint64_t(int)> look_alikes[]{
      [](int step) { return step < 120 ? 256 * mebibyte : 0; },
      [](int step) { return std::has_single_bit(unsigned(step)) ? 4096 * mebibyte : 0; },
      [](int step) { return step == 1 ? 40'000 * mebibyte : mebibyte; }};
  for (const auto& bytes_in_step : look_alikes) {
    AllocatingJob job;
    job.train(200, bytes_in_step);
    EXPECT_EQ(growth_in(job.report()), nullptr);
  }
  AllocatingJob job;
  job.is_loading = true;
  job.train(200, [](int) { return 400 * mebibyte; });
  EXPECT_EQ(growth_in(job.report()), nullptr);
  job.run_out(4000 * mebibyte);
  EXPECT_THAT(job.report().failure->evidence, ::testing::HasSubstr("still loading a model"));
}

TEST(Shortage, ALeakGetsNoAdviceOnTheBatchAndNoSecondFinding) {
  AllocatingJob job;
  job.allocate(20'000 * mebibyte);
  job.train(200, [](int step) { return step > 50 ? 400 * mebibyte : 0; });
  job.run_out(4000 * mebibyte);
  const Report report = job.report();
  EXPECT_THAT(report.failure->evidence, ::testing::ContainsRegex("grew by (39|40). MiB a step"));
  EXPECT_THAT(report.failure->fix, ::testing::HasSubstr("only delays"));
  EXPECT_THAT(finding_ids(report), ::testing::IsEmpty());
}

TEST(Shortage, ASlowLeakDoesNotExplainALargeRequest) {
  AllocatingJob job;
  job.train(200, [](int step) { return step == 1 ? 40'000 * mebibyte : 5 * mebibyte; });
  job.run_out(60'000 * mebibyte);
  const Failure failure = *job.report().failure;
  EXPECT_THAT(failure.evidence, ::testing::HasSubstr("needed no more"));
  EXPECT_THAT(failure.fix, ::testing::HasSubstr("unusually large input"));
}

TEST(Shortage, OnePassThroughManyLayersIsNoLeak) {
  AllocatingJob job;
  job.train(40, [](int) { return 2000 * mebibyte; });
  job.run_out(2000 * mebibyte);
  EXPECT_THAT(job.report().failure->fix, ::testing::HasSubstr("smaller batch, a 16-bit"));
}

TEST(Shortage, GrowthThatOnlyTheDriverCountsIsFound) {
  AllocatingJob job;
  job.train(200, [&](int step) {
    const std::uint64_t held = 400 * mebibyte * step;
    job.tables.rows<GpuReading>().push_back(
        {.start = job.now(), .memory_used_bytes = held, .job_memory_bytes = held});
    return 0;
  });
  job.run_out(20 * mebibyte);
  const Report report = job.report();
  EXPECT_THAT(report.failure->evidence, ::testing::HasSubstr("Memory grew by"));
  ASSERT_EQ(report.memory.size(), 1U);
  EXPECT_EQ(report.memory[0].kind, "untraced");
  EXPECT_EQ(report.memory[0].bytes, 80'000 * mebibyte);
}

void add_kill(AllocatingJob& job, std::uint32_t pid) {
  job.tables.catalog.names.emplace_back("python");
  const auto name = NameId(job.tables.catalog.names.size() - 1);
  job.tables.rows<HostKill>().push_back({job.now(), pid, name, 15'000 * mebibyte, 1, name,
                                         9 * 1024 * mebibyte, 50 * second, 3, 16'384 * mebibyte,
                                         true});
}

TEST(ShortMemory, IsNotAskedForByAnotherFindingsFix) {
  const auto fix_of = [](const char* library, std::uint64_t growth, const auto& end) {
    AllocatingJob job;
    job.train(200, [&](int) {
      job.sync();
      job.at(9, library).work(100 * millisecond);
      return growth;
    });
    end(job);
    return job.report().findings.at(0).fix;
  };
  const auto go_on = [](AllocatingJob&) {};
  const auto run_out = [](AllocatingJob& job) { job.run_out(512 * mebibyte); };
  const auto get_killed = [](AllocatingJob& job) {
    job.work(3 * second);
    add_kill(job, 1);
    job.fail();
  };
  using ::testing::HasSubstr;
  EXPECT_THAT(fix_of("", 0, go_on), HasSubstr("on the GPU"));
  EXPECT_THAT(fix_of("", 256 * mebibyte, go_on), HasSubstr("Do this work on another thread"));
  EXPECT_THAT(fix_of("", 0, run_out), HasSubstr("Do this work on another thread"));
  EXPECT_THAT(fix_of("torch/utils/data/dataloader.py", 0, get_killed),
              HasSubstr("More workers need more memory"));
}

TEST(HostKill, IsTheFailureWithTheProcessThatGrew) {
  AllocatingJob job;
  job.train(5, [](int) { return 0; });
  job.at(9).work(3 * second);
  for (StackSample& sample : job.tables.rows<StackSample>()) sample.main_thread = true;
  add_kill(job, 1);
  job.fail();
  const Failure failure = *job.report().failure;
  EXPECT_EQ(failure.kind, "host-out-of-memory");
  EXPECT_EQ(failure.where, "train.py:9");
  EXPECT_THAT(failure.evidence,
              ::testing::HasSubstr("python (pid 1), which held 14.6 GiB. It had grown most, by "
                                   "9.00 GiB in 50.0 s. The cgroup allows 16.0 GiB"));
}

TEST(HostKill, ThatTheJobOutlivesIsANote) {
  AllocatingJob job;
  add_kill(job, 2);
  job.train(200, [](int) { return 0; });
  job.fail();
  const Report report = job.report();
  EXPECT_FALSE(report.failure);
  EXPECT_EQ(std::ranges::count(report.notes, "process-killed", &Note::id), 1);
}

TEST(HostKill, ARecordingThatBreaksOffAtTheLimitSaysSo) {
  AllocatingJob job;
  job.train(5, [](int) { return 0; });
  add_kill(job, 0);
  EventTables cut = job.recorded();
  cut.catalog.end.reset();
  Analysis analysis;
  analysis.add(*make_memory_source(std::move(cut)));
  const Report report = analysis.report();
  EXPECT_FALSE(report.failure);
  EXPECT_EQ(std::ranges::count(report.notes, "at-memory-limit", &Note::id), 1);
}

}  // namespace
}  // namespace gpuwhy::testing

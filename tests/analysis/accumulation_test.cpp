#include <gmock/gmock.h>

#include "render/report/report_wording.hpp"
#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

using ::testing::HasSubstr;

/// 40 launches, in 10 ms.
void micro_batch(SimulatedJob& job) {
  job.kernel("embed", 250 * microsecond);
  job.repeat(18, [](SimulatedJob& run) { run.kernel("gemm", 250 * microsecond); });
  job.kernel("loss", 250 * microsecond);
  job.kernel("loss_backward", 250 * microsecond);
  job.repeat(19, [](SimulatedJob& run) { run.kernel("gemm_backward", 250 * microsecond); });
}

struct Accumulating {
  int micro_batches;
  std::uint64_t window;  ///< In launches.
  bool is_set = false;
  const char* optimizer = "multi_tensor_apply_kernel";

  Report report() const {
    SimulatedJob job;
    job.in_windows(window, window == 0 ? 0 : 4513).at(9);
    if (is_set) {
      job.into("transformers/trainer.py", "Trainer.train");
      job.with_setting("gradient_accumulation_steps", std::to_string(micro_batches));
    }
    job.repeat(1920 / micro_batches, [&](SimulatedJob& run) {
      run.repeat(micro_batches, micro_batch).kernel(optimizer, millisecond);
      run.sync();
    });
    return job.report();
  }
  double step_s() const { return 0.01004 * micro_batches + 0.001; }
};

class AccumulatedSteps : public ::testing::TestWithParam<Accumulating> {};

TEST_P(AccumulatedSteps, AreTheOptimizersHoweverShortTheTraceWindows) {
  const Accumulating& job = GetParam();
  const Report report = job.report();
  const Steps& steps = report.steps.value();
  EXPECT_EQ(steps.kind, "optimizer");
  EXPECT_EQ(report.stats.throughput_unit, "steps/s");
  EXPECT_NEAR(report.stats.throughput.value() * job.step_s(), 1, 0.02);
  EXPECT_NEAR(steps.median_s / job.step_s(), 1, 0.02);
  EXPECT_TRUE(steps.micro_batches == job.micro_batches || (!job.is_set && !steps.micro_batches));
  const double all =
      report.trace.extrapolation ? report.trace.extrapolation->steps.value() : double(steps.count);
  EXPECT_NEAR(all * job.micro_batches, 1920, 64);
}

INSTANTIATE_TEST_SUITE_P(Windows, AccumulatedSteps,
                         ::testing::Values(Accumulating{4, 0}, Accumulating{4, 0, true},
                                           Accumulating{1, 300}, Accumulating{2, 170},
                                           Accumulating{4, 300}, Accumulating{4, 1500, true},
                                           Accumulating{8, 420}, Accumulating{8, 200, true},
                                           Accumulating{64, 200, true},
                                           Accumulating{16, 200, true, "unknown_update"}),
                         [](const auto& each) { return std::to_string(each.index); });

TEST(Accumulation, MicroBatchesOfAnUnknownNumberAreCalledSo) {
  const Report report = Accumulating{8, 200}.report();
  EXPECT_EQ(report.steps->kind, "micro-batch");
  EXPECT_EQ(report.stats.throughput_unit, "micro-batches/s");
  EXPECT_THAT(step_times_text(*report.steps, report.trace), HasSubstr("micro-batches traced"));
}

TEST(Accumulation, IsNotClaimedForAShortWarmUpWithoutUpdates) {
  SimulatedJob job;
  job.repeat(3, micro_batch).repeat(5, [](SimulatedJob& run) {
    micro_batch(run);
    run.kernel("adam", 100 * microsecond);
  });
  const Report report = job.report();
  EXPECT_EQ(report.stats.throughput_unit, "steps/s");
  EXPECT_NEAR(report.steps->mean_s, 0.010, 0.0002);
}

TEST(Accumulation, TheTextSaysWhatAStepIs) {
  const Report report = Accumulating{8, 200, true}.report();
  EXPECT_THAT(step_times_text(*report.steps, report.trace),
              HasSubstr("optimizer steps of 8 micro-batches"));
}

TEST(Accumulation, AKernelsCallsAStepDoNotDependOnTheWindows) {
  const Report report = Accumulating{8, 200, true}.report();
  const auto loss = std::ranges::find(report.kernels, "loss", &KernelTotal::name);
  EXPECT_NEAR(double(loss->steady_count) / report.steps->timed(), 8, 0.01);
}

}  // namespace
}  // namespace gpuwhy::testing

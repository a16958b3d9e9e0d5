#include <gmock/gmock.h>

#include <cmath>
#include <iostream>
#include <map>
#include <numbers>
#include <random>

#include "analysis/compare.hpp"
#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

/// Simulated runs of one job at every speed, half a percent apart. Each is analysed once.
class DriftingJob {
 public:
  using Step = void (*)(SimulatedJob&, double factor);

  explicit DriftingJob(Step step) : step_{step} {}

  const Report& run(double factor) {
    const auto [known, is_new] = runs_.try_emplace(std::lround(std::log(factor) / resolution));
    if (is_new) {
      const double rounded = std::exp(double(known->first) * resolution);
      known->second = SimulatedJob{}.repeat(20, [&](auto& job) { step_(job, rounded); }).report();
    }
    return known->second;
  }

  /// The share of 5% gates that fail. `drift` gives the logarithm of a run's speed.
  double failures(int runs, double slowdown, const std::function<double()>& drift) {
    constexpr int trials = 4000;
    int failed = 0;
    for (int trial = 0; trial < trials; ++trial) {
      std::vector<Report> before;
      std::vector<Report> after;
      for (int i = 0; i < runs; ++i) {
        before.push_back(run(std::exp(drift())));
        after.push_back(run(std::exp(drift()) * (1 + slowdown)));
      }
      const Gate gate = compare_runs(before, after, 0.05).gate.value();
      failed += gate.failed && gate.is_conclusive;
    }
    std::cout << runs << " a side, " << 100 * slowdown << "% slower: " << 100.0 * failed / trials
              << "% fail\n";
    return double(failed) / trials;
  }

 private:
  static constexpr double resolution = 0.005;

  Step step_;
  std::map<long, Report> runs_;
};

/// The GPU idles for four fifths of the time.
void launch_bound_step(SimulatedJob& job, double factor) {
  for (const char* name : {"add", "mul", "mul", "norm"}) {
    job.work(Nanos(factor * 25 * microsecond) - SimulatedJob::call_time);
    job.kernel(name, 5 * microsecond);
  }
}

void gpu_bound_step(SimulatedJob& job, double factor) {
  job.kernel("gemm", Nanos(factor * 10 * millisecond));
  job.kernel("update", 10 * microsecond);
}

/// By the Box-Muller transform, since each standard library draws other normal numbers.
std::function<double()> normal_drift(double deviation) {
  return [deviation, random = std::mt19937{1}]() mutable {
    const double radius = std::sqrt(-2 * std::log((double(random()) + 1) / 0x1p32));
    return deviation * radius * std::cos(2 * std::numbers::pi * double(random()) / 0x1p32);
  };
}

TEST(Gate, RarelyFailsAnUnchangedLaunchBoundJob) {
  DriftingJob job{launch_bound_step};
  for (const int runs : {2, 3, 5, 10}) EXPECT_LE(job.failures(runs, 0, normal_drift(0.12)), 0.005);
}

TEST(Gate, RarelyCallsDriftConclusiveFromOneRunASide) {
  EXPECT_LE(DriftingJob{launch_bound_step}.failures(1, 0, normal_drift(0.12)), 0.02);
}

TEST(Gate, IsNotMisledByRunsThatAgreeByChance) {
  // As where a process lands on the near or the far NUMA node.
  const auto two_speeds = [random = std::mt19937{1}]() mutable { return random() % 2 * 0.12; };
  EXPECT_EQ(DriftingJob{launch_bound_step}.failures(3, 0, two_speeds), 0);
}

TEST(Gate, FollowsTheSpreadWhereItIsLargerThanExpected) {
  EXPECT_LE(DriftingJob{gpu_bound_step}.failures(3, 0, normal_drift(0.12)), 0.01);
}

TEST(Gate, FailsASlowerGpuBoundJob) {
  DriftingJob job{gpu_bound_step};
  EXPECT_EQ(job.failures(3, 0, normal_drift(0.01)), 0);
  EXPECT_GE(job.failures(3, 0.08, normal_drift(0.01)), 0.99);
  EXPECT_GE(job.failures(2, 0.15, normal_drift(0.01)), 0.99);
  EXPECT_EQ(job.failures(3, 0.15, normal_drift(0.01)), 1);
}

TEST(Gate, FindsSmallerSlowdownsOfALaunchBoundJobWithMoreRuns) {
  DriftingJob job{launch_bound_step};
  EXPECT_GE(job.failures(3, 1, normal_drift(0.12)), 0.9);
  EXPECT_GE(job.failures(5, 0.5, normal_drift(0.12)), 0.9);
  EXPECT_GE(job.failures(10, 0.3, normal_drift(0.12)), 0.9);
}

TEST(Gate, SaysWhenOneRunASideCannotTell) {
  DriftingJob launch_bound{launch_bound_step};
  const Comparison drifted = compare(launch_bound.run(1), launch_bound.run(1.15), 0.05);
  EXPECT_TRUE(drifted.gate->failed);
  EXPECT_FALSE(drifted.gate->is_conclusive);
  EXPECT_EQ(drifted.notes.at(0).id, "one-run");
  EXPECT_FALSE(compare(launch_bound.run(1), launch_bound.run(1), 0.05).gate->is_conclusive);
  EXPECT_TRUE(compare(launch_bound.run(1), launch_bound.run(2), 0.05).gate->is_conclusive);

  DriftingJob gpu_bound{gpu_bound_step};
  for (const double factor : {1.0, 1.15}) {
    const Comparison runs = compare(gpu_bound.run(1), gpu_bound.run(factor), 0.05);
    EXPECT_TRUE(runs.gate->is_conclusive);
    EXPECT_TRUE(runs.notes.empty());
  }
}

TEST(Gate, CallsAFindingNewOnlyIfEveryRunHasIt) {
  const std::vector<Report> before(3, DriftingJob{gpu_bound_step}.run(1));
  std::vector<Report> after = before;
  for (Report& run : after) run.findings = {{"host-sync"}};
  after[0].findings.push_back({"throttled"});
  after[1].findings.push_back({"throttled"});
  EXPECT_THAT(compare_runs(before, after, {}).new_findings, ::testing::ElementsAre("host-sync"));
}

}  // namespace
}  // namespace gpuwhy::testing

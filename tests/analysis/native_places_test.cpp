#include <gtest/gtest.h>

#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

void expect_first_finding(const SimulatedJob& job, const std::string& id,
                          const std::string& where) {
  const Report report = job.report();
  ASSERT_FALSE(report.findings.empty());
  EXPECT_EQ(report.findings[0].id, id);
  EXPECT_EQ(report.findings[0].place.where, where);
}

// Only some calls are sampled, so the neighbours of the guilty one may be seen more often.
TEST(NativePlaces, AWaitIsChargedToItsOwnFunctionAndNotToTheLaunchesBesideIt) {
  SimulatedJob job;
  for (int step = 0; step < 3000; ++step) {
    job.in_function("advance", step % 10 == 1).kernel("sweep", 40 * microsecond);
    job.in_function("check", step % 30 == 0).sync();
    job.work(8 * microsecond);
  }
  expect_first_finding(job, "host-sync", "check");
}

TEST(NativePlaces, OneSlowCallOutweighsTwoQuickOnes) {
  SimulatedJob job;
  for (int step = 0; step < 300; ++step) {
    job.in_function("reserve_large").call(CallKind::allocation, 3 * millisecond);
    job.in_function("reserve_small").call(CallKind::allocation, 100 * microsecond);
    job.call(CallKind::allocation, 100 * microsecond);
    job.in_function("advance").kernel("sweep", millisecond);
  }
  expect_first_finding(job, "allocation-churn", "reserve_large");
}

TEST(NativePlaces, AFrequentCallCountsInFullThoughItIsSampledNoMoreOftenThanARareOne) {
  SimulatedJob job;
  for (int step = 0; step < 300; ++step) {
    job.in_function("rare").call(CallKind::allocation, millisecond, "cudaMallocHost");
    for (int i = 0; i < 20; ++i) {
      job.in_function("frequent", i == 0)
          .call(CallKind::allocation, 200 * microsecond, "cudaMalloc");
    }
    job.in_function("advance").kernel("sweep", millisecond);
  }
  expect_first_finding(job, "allocation-churn", "frequent");
}

TEST(NativePlaces, HostWorkIsChargedToTheNextLaunchAndNotToTheOneBefore) {
  SimulatedJob job;
  for (int step = 0; step < 300; ++step) {
    job.in_function("finish").kernel("reduce", millisecond);
    job.work(10 * millisecond);
    job.in_function("begin", step % 3 == 0).kernel("scatter", millisecond);
  }
  expect_first_finding(job, "host-work", "begin");
}

TEST(NativePlaces, HostWorkIsChargedToTheCallThatItDelayedThoughOthersLaunchTheSameKernel) {
  SimulatedJob job;
  for (int step = 0; step < 300; ++step) {
    job.work(10 * millisecond);
    job.in_function("begin").kernel("sweep", 100 * microsecond);
    job.in_function("refine").kernel("sweep", millisecond);
  }
  expect_first_finding(job, "host-work", "begin");
}

}  // namespace
}  // namespace gpuwhy::testing

#include <gtest/gtest.h>

#include "random_job.hpp"

namespace gpuwhy::testing {
namespace {

constexpr std::array<std::string_view, std::size_t(RandomJob::Fault::count)> findings_of_faults{
    "",
    "input-stall",
    "host-work",
    "host-sync",
    "launch-bound",
    "input-stall",
    "host-work",
    "checkpoint-stall",
    "gc-pause",
    "recompilation",
    "logging-stall",
    "evaluation-stall"};

class RandomJobs : public ::testing::TestWithParam<unsigned> {};

TEST_P(RandomJobs, GetTheirFaultItsGainAndTheirThroughput) {
  const RandomJob job{GetParam()};
  SCOPED_TRACE(job.text());
  std::vector<Nanos> starts;
  std::vector<Nanos> fixed_starts;
  const SimulatedJob faulty = job.run(true, starts);
  const Nanos fixed_end = job.run(false, fixed_starts).end();
  const Report report = faulty.report();

  const auto startup = Nanos(report.startup_s.value() * second);
  const auto first = std::ranges::lower_bound(starts, startup - millisecond) - starts.begin();
  ASSERT_LT(4 * first, job.steps);
  const auto ns = double(faulty.end() - std::clamp(startup, starts[0], starts[first]));
  const auto fixed_ns = double(fixed_end - fixed_starts[first]);
  // Evaluations are no part of a step.
  const double steps_ns = job.fault == RandomJob::Fault::evaluation ? fixed_ns : ns;
  EXPECT_NEAR(report.stats.throughput.value() * steps_ns / second / double(job.steps - first), 1,
              0.07);

  ASSERT_EQ(report.findings.empty(), job.fault == RandomJob::Fault::none);
  if (report.findings.empty()) return;
  const Finding& finding = report.findings[0];
  EXPECT_EQ(finding.id, findings_of_faults[std::size_t(job.fault)]);
  EXPECT_EQ(finding.place.where, job.fault == RandomJob::Fault::gc ? "" : "train.py:10");
  ASSERT_TRUE(finding.speedup);
  // The fixed job is the hopeful case, and a few windows only estimate it.
  EXPECT_LE(finding.speedup->low, 1.05 * ns / fixed_ns);
  EXPECT_GE(finding.speedup->high, 0.93 * ns / fixed_ns);
}

INSTANTIATE_TEST_SUITE_P(OfEachFault, RandomJobs, ::testing::Range(0U, 24U));
INSTANTIATE_TEST_SUITE_P(WithAHostFarAhead, RandomJobs, ::testing::Values(3082, 3164, 3187, 3561));
INSTANTIATE_TEST_SUITE_P(WithBurstsOfInput, RandomJobs, ::testing::Values(245, 293, 3101, 3209));
INSTANTIATE_TEST_SUITE_P(WithRareShortPauses, RandomJobs, ::testing::Values(438, 726, 1578));
INSTANTIATE_TEST_SUITE_P(WithLongEvaluations, RandomJobs, ::testing::Values(3215, 3311, 3479));

}  // namespace
}  // namespace gpuwhy::testing

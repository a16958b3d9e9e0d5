#include <gmock/gmock.h>

#include "analysis/compare.hpp"
#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::vector<std::string> changed_places(const Report& before, const Report& after) {
  std::vector<std::string> places;
  for (const CodeChange& each : compare(before, after, {}).code.lines)
    places.push_back(each.part + " " + each.where);
  return places;
}

/// Host work at line 10 and at line 30, around 10 ms of kernels.
Report report_with_host_work(Nanos at_10, Nanos at_30) {
  const auto step = [&](SimulatedJob& job) {
    job.at(10).work(at_10);
    job.at(30).work(at_30);
    train(job);
    job.read_back();
  };
  return SimulatedJob{}.repeat(200, step).report();
}

/// Two lines launch the same kernel.
SimulatedJob job_with_products(Nanos at_20, Nanos at_21) {
  SimulatedJob job;
  return job.repeat(50, [&](SimulatedJob&) {
    job.at(20).kernel("gemm", at_20);
    job.at(21).kernel("gemm", at_21);
    job.at(22).kernel("update", millisecond);
  });
}

TEST(CodeChanges, NameTheLineThatCameOrWent) {
  const Report quick = report_with_host_work(2 * millisecond, 0);
  const Report slow = report_with_host_work(2 * millisecond, 9 * millisecond);
  EXPECT_THAT(changed_places(quick, slow), ElementsAre("host-work train.py:30"));
  const CodeChange went = compare(slow, quick, {}).code.lines.at(0);
  EXPECT_EQ(went.where, "train.py:30");
  EXPECT_NEAR(went.before_s, 0.009, 0.0003);
  EXPECT_NEAR(went.after_s, 0, 0.0003);
  EXPECT_THAT(changed_places(slow, slow), IsEmpty());
}

TEST(CodeChanges, NameTheLineThatGrewAndNotTheLargest) {
  EXPECT_THAT(changed_places(report_with_host_work(20 * millisecond, 0),
                             report_with_host_work(20 * millisecond, 15 * millisecond)),
              ElementsAre("host-work train.py:30"));
}

TEST(CodeChanges, TellApartTwoLinesThatLaunchOneKernel) {
  const Report before = job_with_products(8 * millisecond, millisecond).report();
  const Report after = job_with_products(8 * millisecond, 7 * millisecond).report();
  EXPECT_THAT(changed_places(before, after), ElementsAre("compute train.py:21"));
  EXPECT_NEAR(compare(before, after, {}).code.lines.at(0).after_s, 0.007, 0.0003);
}

TEST(CodeChanges, FollowLinesThatAnEditMoved) {
  SimulatedJob edited = job_with_products(8 * millisecond, 7 * millisecond);
  for (StackFrame& frame : edited.tables.catalog.stacks) frame.line += frame.line > 0;
  const Report before = job_with_products(8 * millisecond, millisecond).report();
  EXPECT_THAT(changed_places(before, edited.report()), ElementsAre("compute train.py:22"));
  EXPECT_NEAR(compare(before, edited.report(), {}).code.lines.at(0).before_s, 0.001, 0.0003);
}

TEST(CodeChanges, NameNoLineFromAFewSamples) {
  const auto with_one_sample = [](Nanos at_21, std::size_t sample) {
    SimulatedJob job = job_with_products(8 * millisecond, at_21);
    std::vector<StackSample>& samples = job.tables.rows<StackSample>();
    samples = {samples.at(sample)};
    return job.report();
  };
  // Each run happens to see the other line.
  EXPECT_THAT(
      changed_places(with_one_sample(millisecond, 31), with_one_sample(7 * millisecond, 30)),
      ElementsAre("compute "));
}

TEST(CodeChanges, LeaveOutOtherLoopsAndReportsWithoutLines) {
  SimulatedJob with_evaluation = job_with_products(8 * millisecond, 7 * millisecond);
  with_evaluation.repeat(40, [](SimulatedJob& job) {
    for (const char* name : {"score", "rank", "sum"}) job.at(40).kernel(name, 3 * millisecond);
  });
  Report before = job_with_products(8 * millisecond, millisecond).report();
  EXPECT_THAT(changed_places(before, with_evaluation.report()), ElementsAre("compute train.py:21"));
  before.lines.clear();
  EXPECT_THAT(changed_places(before, with_evaluation.report()), IsEmpty());
}

}  // namespace
}  // namespace gpuwhy::testing

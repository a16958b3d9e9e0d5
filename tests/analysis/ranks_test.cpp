#include <gmock/gmock.h>

#include "analysis/compare.hpp"
#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Each rank computes for its own time, then waits in an all-reduce until the slowest has ended.
Report report_on_ranks(const std::vector<Nanos>& computing, Nanos transfer) {
  const Nanos slowest = *std::max_element(computing.begin(), computing.end());
  Analysis analysis;
  for (std::size_t rank = 0; rank < computing.size(); ++rank) {
    SimulatedJob job;
    job.tables.catalog.run.rank = static_cast<int>(rank);
    job.work(static_cast<Nanos>(rank) * 7 * second);  // The hosts' clocks differ.
    job.repeat(50, [&](SimulatedJob& j) {
      j.kernel("backward", computing[rank]);
      j.kernel("ncclDevKernel_AllReduce", slowest - computing[rank] + transfer);
    });
    analysis.add(*job.source());
  }
  return analysis.report();
}

TEST(Ranks, EvenRanksHaveExposedCommunicationAndNoStraggler) {
  const Report report = report_on_ranks({10'000'000, 10'200'000, 9'900'000}, 5 * millisecond);
  EXPECT_THAT(finding_ids(report), ElementsAre("exposed-communication"));
  EXPECT_EQ(report.ranks.size(), 3);
}

TEST(Ranks, WaitingForOneRankIsThatRanksFault) {
  const Report report = report_on_ranks({10'000'000, 16'000'000, 10'000'000}, millisecond / 2);
  ASSERT_THAT(finding_ids(report), ElementsAre("straggler"));
  EXPECT_THAT(report.findings[0].title, HasSubstr("rank 1"));
  EXPECT_TRUE(report.ranks[1].straggler);
}

TEST(Ranks, ThatAreEquallySlowAreAllStragglers) {
  const Report two = report_on_ranks({9'000'000, 18'000'000, 18'000'000, 9'000'000}, 100'000);
  EXPECT_EQ(two.findings.at(0).title, "The other ranks wait for ranks 1 and 2");
  EXPECT_TRUE(!two.ranks[0].straggler && two.ranks[1].straggler && two.ranks[2].straggler);

  std::vector<Nanos> slow_node(16, 9'000'000);
  std::fill_n(slow_node.begin(), 8, 18'000'000);
  EXPECT_EQ(report_on_ranks(slow_node, 100'000).findings.at(0).title,
            "The other ranks wait for ranks 0, 1, 2 and 5 more");
}

TEST(Ranks, AStragglerHasItsGainEvenAmongMoreRanksThanGraphsAreKeptFor) {
  constexpr int slow = 38;
  Analysis analysis;
  for (int rank = 0; rank < 40; ++rank) {
    SimulatedJob job;
    job.tables.catalog.run.rank = rank;
    job.repeat(6, [&](SimulatedJob& j) {
      j.kernel("embed", 20 * microsecond);
      for (int i = 0; i < 5000; ++i) j.kernel("layer", (rank == slow ? 40 : 20) * microsecond);
      j.kernel("ncclDevKernel_AllReduce", (rank == slow ? 1 : 101) * millisecond);
    });
    analysis.add(*job.source());
  }
  const Finding finding = analysis.report().findings.at(0);
  EXPECT_EQ(finding.title, "The other ranks wait for rank 38");
  EXPECT_NEAR(finding.speedup.value().high, 2, 0.1);
}

TEST(Ranks, WhoseFileEndsBeforeTheirFirstCollectiveAreNoStragglers) {
  Analysis analysis;
  for (int rank = 0; rank < 4; ++rank) {
    SimulatedJob job;
    job.tables.catalog.run.rank = rank;
    job.tables.catalog.complete = rank != 2;
    job.repeat(50, [&](SimulatedJob& j) {
      j.kernel("backward", 10 * millisecond);
      if (rank != 2) j.kernel("ncclDevKernel_AllReduce", 5 * millisecond);
    });
    analysis.add(*job.source());
  }
  EXPECT_THAT(finding_ids(analysis.report()), ElementsAre("exposed-communication"));
}

TEST(Ranks, AStragglersGainEndsAtTheNextSlowestRank) {
  const Report report = report_on_ranks({10'000'000, 20'000'000, 13'000'000, 10'000'000}, 100'000);
  EXPECT_EQ(report.findings.at(0).title, "The other ranks wait for rank 1");
  EXPECT_NEAR(report.findings[0].speedup->high, 20.0 / 13, 0.06);
}

TEST(Ranks, ThatDifferByDegreesGainFromBeingEvenedOut) {
  std::vector<Nanos> computing;
  for (const int time : {70, 74, 78, 82, 86, 90, 95, 100}) computing.push_back(time * millisecond);
  const Speedup speedup = report_on_ranks(computing, 100'000).findings.at(0).speedup.value();
  EXPECT_LT(speedup.low, 100 / 84.4);
  EXPECT_GT(speedup.high, 100 / 84.4);
}

TEST(Ranks, ThatTakeTurnsToBeLastHaveNoFaultOfTheNetwork) {
  Analysis analysis;
  for (int rank = 0; rank < 4; ++rank) {
    SimulatedJob job;
    job.tables.catalog.run.rank = rank;
    for (int step = 0; step < 48; ++step) {
      const bool is_last = step % 4 == rank;
      job.kernel("backward", (is_last ? 20 : 10) * millisecond);
      job.kernel("ncclDevKernel_AllReduce", (is_last ? 0 : 10 * millisecond) + 100 * microsecond);
    }
    analysis.add(*job.source());
  }
  const Report report = analysis.report();
  ASSERT_THAT(finding_ids(report), ElementsAre("straggler"));
  EXPECT_NEAR(report.findings[0].speedup->high, 20 / 12.5, 0.03);
}

TEST(Ranks, AreTheCauseOfAStepWithALongCollective) {
  SimulatedJob job;
  for (int step = 0; step < 40; ++step) {
    train(job);
    job.kernel("ncclDevKernel_AllReduce", (step == 30 ? 30 : 1) * millisecond);
  }
  EXPECT_EQ(job.report().steps->slowest.at(0).cause, IdleCause::other_rank);
}

TEST(Ranks, DoNotMultiplyTheKernelsOfAStepInADiff) {
  const Comparison runs = compare(report_on_ranks(std::vector<Nanos>(2, millisecond), 1000),
                                  report_on_ranks(std::vector<Nanos>(4, millisecond), 1000), {});
  ASSERT_EQ(runs.kernels.size(), 2);
  for (const auto& [name, before, after] : runs.kernels) {
    EXPECT_EQ(before.count, 1) << name;
    EXPECT_EQ(after.count, 1) << name;
  }
}

/// Of a job with three ranks. The last file is `without_work`, if that is given.
std::vector<std::string> notes_on_files_of(const std::vector<std::optional<int>>& ranks,
                                           std::optional<int> without_work = {}) {
  Analysis analysis;
  const auto add = [&](SimulatedJob& job, std::optional<int> rank) {
    job.tables.catalog.run.rank = rank;
    job.tables.catalog.run.world_size = 3;
    analysis.add(*job.source());
  };
  for (const std::optional<int> rank : ranks) add(SimulatedJob{}.repeat(10, train), rank);
  if (SimulatedJob empty; without_work) {
    empty.tables.catalog.why_no_gpu_work = "The trace holds no GPU work.";
    add(empty, without_work);
  }
  std::vector<std::string> texts;
  for (const Note& note : analysis.report().notes) texts.push_back(note.text);
  return texts;
}

TEST(Ranks, ThatAreMissingRepeatedOrEmptyGetANote) {
  EXPECT_THAT(notes_on_files_of({0, 1, 2}), IsEmpty());
  EXPECT_THAT(notes_on_files_of({0, 2}),
              ElementsAre(HasSubstr("rank 1: the files hold 2 of the job's 3 ranks")));
  EXPECT_THAT(notes_on_files_of({0, 1, 1, 2}), ElementsAre(HasSubstr("files are of rank 1")));
  EXPECT_THAT(notes_on_files_of({std::nullopt, std::nullopt}),
              ElementsAre(HasSubstr("of one process")));
  EXPECT_THAT(notes_on_files_of({0, 1}, 2), ElementsAre("The file of rank 2 holds no GPU work."));
}

}  // namespace
}  // namespace gpuwhy::testing

#include <gmock/gmock.h>

#include <numeric>

#include "analysis/skim/rank_sample.hpp"
#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

using Sources = std::vector<std::unique_ptr<EventSource>>;

/// Steps of 20 ms. The slow ranks compute for 19 of them, and the others for about 10.
Sources job_of_ranks(int count, int first_slow, int slow_count) {
  Sources ranks;
  for (int rank = 0; rank < count; ++rank) {
    const bool is_slow = rank >= first_slow && rank < first_slow + slow_count;
    const Nanos computing = is_slow ? 19 * millisecond : 10 * millisecond + rank % 7 * 50'000;
    SimulatedJob job;
    job.tables.catalog.run.rank = rank;
    job.repeat(30, [&](SimulatedJob& j) {
      j.kernel("backward", computing);
      j.kernel("ncclDevKernel_AllReduce", 20 * millisecond - computing);
    });
    ranks.push_back(job.source());
  }
  return ranks;
}

std::vector<std::optional<Skim>> skims_of(const Sources& ranks) {
  std::vector<std::optional<Skim>> skims;
  for (const auto& rank : ranks) skims.emplace_back(skim_file(*rank));
  return skims;
}

Report report_on_sample(const Sources& ranks) {
  const auto skims = skims_of(ranks);
  const std::vector<std::size_t> weights = sample_weights(skims);
  Analysis analysis;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    if (weights[i] > 0) analysis.prepare(*ranks[i], "", weights[i])();
  }
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    if (weights[i] == 0) analysis.add(skims[i].value(), "");
  }
  return analysis.report();
}

TEST(Skim, LeavesOnlyLikeRanksUnreadAndCountsEachOnce) {
  const std::vector<std::size_t> weights = sample_weights(skims_of(job_of_ranks(200, 150, 2)));
  EXPECT_EQ(std::reduce(weights.begin(), weights.end()), 200);
  EXPECT_EQ(std::ranges::count(weights, 0), 200 - 16 - 3);
  for (const int own : {0, 150, 151}) EXPECT_EQ(weights[own], 1);
}

TEST(Skim, GivesTheReportOfReadingEveryRank) {
  for (const int slow_count : {0, 1, 24, 90}) {
    SCOPED_TRACE(slow_count);
    const Sources ranks = job_of_ranks(200, 100, slow_count);
    Analysis analysis;
    for (const auto& rank : ranks) analysis.add(*rank);
    const Report all = analysis.report();
    const Report sample = report_on_sample(ranks);
    EXPECT_EQ(sample.gpus.size(), 200);
    EXPECT_EQ(sample.ranks.size() + sample.trace.skimmed_ranks, 200);
    EXPECT_EQ(std::ranges::count(sample.ranks, true, &RankReport::straggler), slow_count);
    ASSERT_EQ(finding_ids(sample), finding_ids(all));
    EXPECT_EQ(sample.findings.at(0).title, all.findings[0].title);
    EXPECT_NEAR(sample.findings[0].speedup->low, all.findings[0].speedup->low, 0.01);
    EXPECT_NEAR(sample.findings[0].speedup->high, all.findings[0].speedup->high, 0.01);
    EXPECT_NEAR(sample.steady.share(sample.steady.compute), all.steady.share(all.steady.compute),
                0.002);
    for (const KernelTotal& kernel : sample.kernels) {
      const auto exact = std::ranges::find(all.kernels, kernel.name, &KernelTotal::name);
      EXPECT_EQ(kernel.estimated_count(), 200 * 30);
      EXPECT_NEAR(kernel.estimated_ns() / exact->estimated_ns(), 1, 0.005);
    }
  }
}

TEST(Skim, SeesARankThatIsSlowWithoutCollectives) {
  Sources ranks;
  for (int rank = 0; rank < 100; ++rank) {
    SimulatedJob job;
    job.repeat(30, [&](SimulatedJob& j) { j.kernel("k", (rank == 77 ? 11 : 10) * millisecond); });
    ranks.push_back(job.source());
  }
  EXPECT_EQ(sample_weights(skims_of(ranks))[77], 1);
}

TEST(Skim, DoesNotTakeTimeBetweenTraceWindowsForIdle) {
  const auto computing_share = [](bool is_traced) {
    EventTables tables;
    tables.catalog.gpus.resize(1);
    tables.catalog.processes.resize(1);
    for (const Nanos start : {0, 10, 50, 60, 100})
      tables.rows<GpuOp>().push_back({.start = start, .end = start + 10});
    if (!is_traced) tables.rows<Hole>() = {{.start = 8, .end = 45}, {.start = 75, .end = 90}};
    return skim_file(*make_memory_source(std::move(tables))).ranks.at(0)[0];
  };
  EXPECT_DOUBLE_EQ(computing_share(true), 50.0 / 110);
  EXPECT_DOUBLE_EQ(computing_share(false), 1);
}

}  // namespace
}  // namespace gpuwhy::testing

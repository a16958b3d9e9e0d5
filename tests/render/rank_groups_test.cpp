#include "render/report/rank_groups.hpp"

#include <gmock/gmock.h>

namespace gpuwhy::testing {
namespace {

using ::testing::ElementsAre;

/// It computes for this percentage of its time, and waits in collectives for the rest.
void set_computing(RankReport& rank, Nanos percent) {
  rank.steady.total = 100 * second;
  rank.steady.compute = percent * second;
  rank.steady.communication = (100 - percent) * second;
}

std::vector<RankReport> like_ranks(int count) {
  std::vector<RankReport> ranks(count);
  for (int i = 0; i < count; ++i) {
    ranks[i].rank = i;
    ranks[i].hostname = "node" + std::to_string(i / 8);
    ranks[i].step_s = 0.1;
    set_computing(ranks[i], 49 + i % 3);
  }
  return ranks;
}

std::vector<std::string> labels_of(const std::vector<RankReport>& ranks) {
  std::vector<std::string> labels;
  for (const auto& row : rank_rows(ranks)) labels.push_back(row[0]);
  return labels;
}

TEST(RankGroups, LeaveOneMachinesRanksARowEach) { EXPECT_EQ(rank_rows(like_ranks(8)).size(), 9); }

TEST(RankGroups, GiveLikeRanksOneRowWithTheirSpread) {
  const TableRows rows = rank_rows(like_ranks(2048));
  ASSERT_EQ(rows.size(), 2);
  EXPECT_THAT(rows[1], ElementsAre("0-2047", "100 ms", "49–51%", "49–51%", "0%"));
}

TEST(RankGroups, PutStragglersFirstAndThenTheLeastUsual) {
  std::vector<RankReport> ranks = like_ranks(512);
  for (int i = 16; i < 24; ++i) set_computing(ranks[i], 60);
  set_computing(ranks[100], 10);
  for (const int slow : {7, 300, 511}) ranks[slow].straggler = true;
  EXPECT_THAT(labels_of(ranks), ElementsAre("Ranks", "7, 300, 511 (stragglers)", "100 node12",
                                            "16-23 node2", "the other 500"));
}

TEST(RankGroups, SetApartARankThatWasNotTraced) {
  std::vector<RankReport> ranks = like_ranks(16);
  ranks[9].steady = {};
  EXPECT_THAT(rank_rows(ranks).at(1), ElementsAre("9 node1", "100 ms", "n/a", "n/a", "n/a"));
}

TEST(RankGroups, AreFewAndHoldEachRankOnceHoweverTheRanksDiffer) {
  std::vector<RankReport> ranks = like_ranks(1000);
  for (RankReport& rank : ranks) {
    set_computing(rank, rank.rank * 37 % 100);
    rank.step_s = 1 + rank.rank % 17;
  }
  ranks[777].straggler = true;
  const auto groups = group_ranks(ranks);
  EXPECT_EQ(groups.size(), 6);
  EXPECT_THAT(groups[0], ElementsAre(777));
  std::vector<int> counts(ranks.size());
  for (const auto& group : groups) {
    for (const std::size_t at : group) ++counts[at];
  }
  EXPECT_THAT(counts, ::testing::Each(1));
}

}  // namespace
}  // namespace gpuwhy::testing

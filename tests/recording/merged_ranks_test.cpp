#include <map>
#include <set>

#include "recording/import/rank_labels.hpp"
#include "recording/json_traces.hpp"

namespace gpuwhy {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;

struct MergedRank {
  std::string host_pid;  ///< As JSON; empty for a rank whose host events were filtered out.
  std::string gpu_pid;
  int device = 0;
  std::string process_name;
};

/// The ranks run one program, with the same correlations, on GPUs that lag behind every host. The
/// kernels of the nth are named "n".
EventTables read_merged(const std::vector<MergedRank>& ranks, int world_size = 2) {
  std::vector<std::string> events;
  for (std::size_t n = 0; n < ranks.size(); ++n) {
    const MergedRank& rank = ranks[n];
    for (int id = 1; id <= 3; ++id) {
      const std::string arguments = fmt::format(R"("correlation":{},"device":{})", id, rank.device);
      events.push_back(json_event("kernel", std::to_string(n), 100 + 10 * id, 5, arguments,
                                  fmt::format(R"("pid":{},"tid":7)", rank.gpu_pid)));
      if (rank.host_pid.empty()) continue;
      events.push_back(json_event("cuda_runtime", "cudaLaunchKernel", 10 * id + static_cast<int>(n),
                                  1, arguments, fmt::format(R"("pid":{},"tid":1)", rank.host_pid)));
    }
    if (rank.process_name.empty()) continue;
    for (const std::string& pid : {rank.host_pid, rank.gpu_pid}) {
      events.push_back(
          fmt::format(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":"{}"}}}})", pid,
                      rank.process_name));
    }
  }
  return read_bytes(json_trace(
      events, fmt::format(R"("distributedInfo":{{"rank":0,"world_size":{}}},)", world_size)));
}

/// By kernel name. It also checks that each has a GPU of its own.
std::map<std::string, int> ranks_by_kernel(const EventTables& read) {
  std::map<std::string, int> ranks;
  std::set<GpuId> gpus;
  for (const GpuOp& op : read.rows<GpuOp>()) {
    const int rank = read.catalog.processes[op.process].rank.value_or(-1);
    EXPECT_EQ(ranks.try_emplace(read.catalog.names[op.name], rank).first->second, rank);
    gpus.insert(op.gpu);
  }
  EXPECT_EQ(gpus.size(), ranks.size());
  EXPECT_EQ(read.catalog.run.rank, std::nullopt);
  return ranks;
}

TEST(MergedRanks, TakeTheirNumbersFromTheirIdsOrNames) {
  const std::vector<MergedRank> styles[] = {
      {{R"("[TP05] 500")", R"("[TP05] 0")"}, {R"("[TP02] 500")", R"("[TP02] 0")"}},
      {{R"("500_rank5")", R"("5_rank5")", 5}, {R"("501_rank2")", R"("2_rank2")", 2}},
      {{"", R"("[TP05-EP05] 0")"}, {"", R"("[TP02-EP02] 0")"}},
      {{"5000000500", "5000000000", 0, "[Rank 5] python"},
       {"2000000500", "2000000000", 0, "[Rank 2] python"}},
      {{"500", "0", 0, "VLLM::Worker_TP5"}, {"501", "0", 0, "VLLM::Worker_TP2"}}};
  for (const auto& style : styles) {
    const EventTables read = read_merged(style);
    EXPECT_THAT(ranks_by_kernel(read), ElementsAre(Pair("0", 5), Pair("1", 2))) << style[0].gpu_pid;
    EXPECT_THAT(note_ids(read.catalog), IsEmpty());
  }
  EXPECT_EQ(read_merged(styles[0]).catalog.processes.at(0).pid, 500);
  EXPECT_THAT(note_ids(read_merged(styles[0], 8).catalog), ElementsAre("missing-ranks"));
}

TEST(MergedRanks, WithoutLabelsAreNumberedInOrderWithANote) {
  const std::vector<MergedRank> styles[] = {
      {{"501", "0", 0}, {"500", "1", 1}},
      {{"500", "0"}, {"501", "0"}},
      {{"500", "0"}, {"100500", "100000"}},
      {{R"("a/500")", R"("a/0")"}, {R"("b/500")", R"("b/0")"}},
      {{"", "0"}, {"", "100000"}}};
  for (const auto& style : styles) {
    const EventTables read = read_merged(style);
    EXPECT_THAT(ranks_by_kernel(read), ElementsAre(Pair("0", 0), Pair("1", 1))) << style[1].gpu_pid;
    EXPECT_THAT(note_ids(read.catalog), ElementsAre("merged-ranks"));
  }
}

TEST(MergedRanks, AreNotOneProcessWithTwoGpusOrALabel) {
  const EventTables read =
      read_merged({{"500", "0", 0, "Worker_TP3"}, {"500", "1", 1, "Worker_TP3"}});
  EXPECT_EQ(read.catalog.processes.size(), 1);
  EXPECT_EQ(read.catalog.gpus.size(), 2);
  EXPECT_EQ(read.catalog.run.rank, 0);
}

TEST(MergedRanks, OfSeveralKindsOfParallelismCountTensorRanksFirst) {
  std::vector<recording::RankLabel> labels;
  for (const char* id : {"[TP00-PP00] 9", "[TP01-PP00] 8", "pp_rank=1 tp_rank=0", "PP1_TP1"}) {
    labels.push_back(recording::parse_labelled_id(id).label.value());
  }
  const auto ranks = recording::ranks_of({labels.begin(), labels.end()});
  for (int rank = 0; rank < 4; ++rank) EXPECT_EQ(ranks.at(labels[rank]), rank);
  for (const char* name : {"python3.10", "GPU 0", "step2", "http2", "pt_data_worker"}) {
    EXPECT_EQ(recording::parse_labelled_id(name).label, std::nullopt) << name;
  }
}

}  // namespace
}  // namespace gpuwhy

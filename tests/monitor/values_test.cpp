#include <gtest/gtest.h>

#include <gpuwhy/gpuwhy.hpp>
#include <random>
#include <set>
#include <unordered_set>

namespace gpuwhy::testing {
namespace {

using namespace std::string_literals;
using ::testing::PrintToString;

const GpuInfo h100{"H100", "GPU-1", "0000:3b:00.0"};
const std::string h100_bytes = "\n\4H100\22\5GPU-1\32\0140000:3b:00.0";

TEST(GpuInfo, ReadsAndWritesProtobufBytes) {
  EXPECT_EQ(h100.serialize(), h100_bytes);
  EXPECT_EQ(GpuInfo::parse(h100_bytes), h100);
  EXPECT_EQ(GpuInfo{}.serialize(), "");
  EXPECT_EQ(GpuInfo::parse(""), GpuInfo{});
}

TEST(GpuInfo, TakesFieldsInAnyOrderAndTheLastOfARepeatedOne) {
  EXPECT_EQ(GpuInfo::parse("\32\1c\n\1x\n\1a"), (GpuInfo{"a", "", "c"}));
}

TEST(GpuInfo, KeepsUnknownFieldsOfEveryWireType) {
  // Fields 4 to 8 as varint, 64 bits, bytes, group and 32 bits; then field 1 as a varint.
  const std::string unknown = "\40\226\1\51abcdefgh\62\2\377\0\73\10\1\74\105abcd\10\7"s;
  const GpuInfo gpu = GpuInfo::parse(unknown + h100_bytes);
  EXPECT_EQ(gpu.model, "H100");
  EXPECT_EQ(gpu.serialize(), h100_bytes + unknown);
}

TEST(GpuInfo, ReadsAStreamOfDelimitedMessages) {
  const GpuInfo long_named{std::string(300, 'x')};
  EXPECT_EQ(h100.serialize_delimited(), "\33" + h100_bytes);
  const std::string stream = h100.serialize_delimited() + GpuInfo{}.serialize_delimited() +
                             long_named.serialize_delimited() + "\5\n";
  std::string_view rest = stream;
  EXPECT_EQ(GpuInfo::parse_delimited(rest), h100);
  EXPECT_EQ(GpuInfo::parse_delimited(rest), GpuInfo{});
  EXPECT_EQ(GpuInfo::parse_delimited(rest), long_named);
  EXPECT_THROW(GpuInfo::parse_delimited(rest), InputError);
  EXPECT_EQ(rest, "\5\n");
}

TEST(GpuInfo, RefusesMalformedBytes) {
  for (const std::string& bytes :
       {"\n"s, "\n\5abc"s, "\n\377\377\377\377\377\377\377\377\377\1"s, "\0\1"s, "\n\1\370"s,
        "\47"s, "\74"s, "\73\10\1"s, "\73\104"s, "\51abc"s, "\40" + std::string(11, '\200'),
        std::string(100'000, '\73')}) {
    EXPECT_THROW(GpuInfo::parse(bytes), InputError) << PrintToString(bytes.substr(0, 20));
  }
  EXPECT_THROW(GpuInfo{"\370"}.serialize(), InputError);
}

TEST(GpuInfo, EitherRefusesDamagedBytesOrKeepsTheirMeaning) {
  std::mt19937 random{1};
  int accepted = 0;
  for (int i = 0; i < 5000; ++i) {
    std::string bytes = h100_bytes;
    for (int j = 0; j < 2; ++j) bytes[random() % bytes.size()] = static_cast<char>(random());
    GpuInfo gpu;
    try {
      gpu = GpuInfo::parse(bytes);
    } catch (const InputError&) {
      continue;
    }
    ++accepted;
    ASSERT_EQ(GpuInfo::parse(gpu.serialize()), gpu);
  }
  EXPECT_GT(accepted, 100);
}

TEST(GpuInfo, OrdersHashesAndPrints) {
  const std::vector<GpuInfo> ascending{{"a", "b"}, {"a", "b", "c"}, {"a", "c"},
                                       {"ab"},     {"b", "a"},      {"b", "a", "", "\40\1"}};
  const std::set<GpuInfo> ordered{ascending.rbegin(), ascending.rend()};
  EXPECT_EQ(std::vector(ordered.begin(), ordered.end()), ascending);
  std::set<std::size_t> hashes;
  for (const GpuInfo& gpu : ascending) hashes.insert(std::hash<GpuInfo>{}(gpu));
  EXPECT_EQ(hashes.size(), ascending.size());
  EXPECT_TRUE(std::unordered_set{h100}.contains(GpuInfo::parse(h100_bytes)));
  EXPECT_EQ(PrintToString(h100), R"(GpuInfo{model="H100", uuid="GPU-1", bus_id="0000:3b:00.0"})");
}

TEST(PerformanceStats, ReportsThreeLines) {
  EXPECT_EQ((PerformanceStats{0.241, 0.0305, 22.186}.generate_report()),
            "GPU Utilization: 24.10%\nMemory Usage: 3.05%\nThroughput: 22.19 ops/s");
  EXPECT_EQ(PerformanceStats{}.generate_report(),
            "GPU Utilization: n/a\nMemory Usage: n/a\nThroughput: n/a");
}

TEST(PerformanceStats, EqualsItsCopyEvenWhereUnknown) {
  const PerformanceStats stats{.throughput = 2};
  EXPECT_EQ(PerformanceStats{stats}, stats);
  EXPECT_NE(stats, (PerformanceStats{0, 0, 2}));
  EXPECT_EQ(PrintToString(stats),
            "PerformanceStats{gpu_utilization=nan, memory_usage=nan, throughput=2}");
}

TEST(MetricsOptions, HasTritonsDefaultsAndCompares) {
  EXPECT_EQ(PrintToString(MetricsOptions{}),
            "MetricsOptions{allow_metrics=true, allow_gpu_metrics=true, allow_cpu_metrics=true, "
            "metrics_interval_ms=2000}");
  EXPECT_EQ(MetricsOptions{}, (MetricsOptions{true, true, true, 2000}));
  EXPECT_NE(MetricsOptions{}, MetricsOptions{.allow_cpu_metrics = false});
}

}  // namespace
}  // namespace gpuwhy::testing

#include <rapidjson/document.h>

#include <cstdlib>
#include <map>

#include "recording/tables.hpp"
#include "support/files.hpp"

namespace gpuwhy {
namespace {

class PublicTraces : public ::testing::Test {
 protected:
  void SetUp() override {
    const char* chosen = std::getenv("GPUWHY_PUBLIC_TRACES");
    folder = chosen != nullptr ? chosen : GPUWHY_SOURCE_DIR "/../shared/traces";
    const auto text = read_file(folder + "/expected.json");
    if (!text) GTEST_SKIP() << "No public traces in " << folder << "; set GPUWHY_PUBLIC_TRACES.";
    expected.Parse(text->c_str());
  }

  std::string folder;
  rapidjson::Document expected;
};

std::map<int, std::map<std::string, Nanos>> totals_by_device(const EventTables& trace) {
  std::map<int, std::map<std::string, Nanos>> devices;
  std::map<GpuId, Nanos> busy_until;
  for (const GpuOp& op : trace.ops) {
    auto& totals = devices[trace.catalog.gpus[op.gpu].index.value_or(-1)];
    Nanos& until = busy_until.try_emplace(op.gpu, op.start).first->second;
    totals["kernel_count"] += op.kind == OpKind::kernel ? 1 : 0;
    totals["kernel_ns"] += op.kind == OpKind::kernel ? op.end - op.start : 0;
    totals["span_ns"] += std::max<Nanos>(0, op.end - until);
    totals["busy_ns"] += std::max<Nanos>(0, op.end - std::max(until, op.start));
    until = std::max(until, op.end);
  }
  return devices;
}

TEST_F(PublicTraces, GiveTheTotalsOfAnIndependentScript) {
  ASSERT_GT(expected.MemberCount(), 0);
  for (const auto& file : expected.GetObject()) {
    SCOPED_TRACE(file.name.GetString());
    const EventTables trace = read_tables(folder + "/" + file.name.GetString());
    EXPECT_TRUE(trace.catalog.complete);
    EXPECT_THAT(note_ids(trace.catalog), ::testing::IsEmpty());
    auto devices = totals_by_device(trace);
    EXPECT_EQ(devices.size(), file.value["gpus"].MemberCount());
    for (const auto& gpu : file.value["gpus"].GetObject()) {
      for (const auto& [key, total] : devices[std::stoi(gpu.name.GetString())]) {
        EXPECT_EQ(total, gpu.value[key.c_str()].GetInt64()) << key;
      }
    }
  }
}

}  // namespace
}  // namespace gpuwhy

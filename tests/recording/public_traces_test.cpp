#include <rapidjson/document.h>

#include <cstdlib>
#include <map>

#include "recording/random_run.hpp"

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

/// RapidJSON 1.1's own iterators compare ambiguously in C++20.
std::span<const rapidjson::Value::Member> members_of(const rapidjson::Value& object) {
  return {object.MemberBegin().operator->(), object.MemberCount()};
}

std::map<int, std::map<std::string, Nanos>> totals_by_device(const EventTables& trace) {
  std::map<int, std::map<std::string, Nanos>> devices;
  std::map<GpuId, Nanos> busy_until;
  for (const GpuOp& op : trace.rows<GpuOp>()) {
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
  for (const auto& file : members_of(expected)) {
    SCOPED_TRACE(file.name.GetString());
    const EventTables trace = read_tables(folder + "/" + file.name.GetString());
    EXPECT_TRUE(trace.catalog.complete);
    EXPECT_THAT(note_ids(trace.catalog), ::testing::IsEmpty());
    auto devices = totals_by_device(trace);
    EXPECT_EQ(devices.size(), file.value["gpus"].MemberCount());
    for (const auto& gpu : members_of(file.value["gpus"])) {
      for (const auto& [key, total] : devices[std::stoi(gpu.name.GetString())]) {
        EXPECT_EQ(total, gpu.value[key.c_str()].GetInt64()) << key;
      }
    }
  }
}

TEST_F(PublicTraces, NameTheLineThatWaitsForTheLoaderIn2021) {
  const EventTables trace = read_tables(folder + "/tb_resnet50_workers0.json.gz");
  const Catalog& catalog = trace.catalog;
  std::map<std::string, Nanos> time_by_line;
  for (const StackSample& sample : trace.rows<StackSample>()) {
    StackId id = sample.stack;
    while (id != 0 && !catalog.stacks[id].users_own) id = catalog.stacks[id].caller;
    const StackFrame& frame = catalog.stacks[id];
    time_by_line[catalog.names[frame.file] + ":" + std::to_string(frame.line)] +=
        sample.end - sample.start;
  }
  // The file's six DataLoader ranges add up to 415.8 ms.
  EXPECT_NEAR(to_seconds(time_by_line["resnet50_profiler_api.py:42"]), 0.4158, 0.001);
}

TEST_F(PublicTraces, GiveTheirWaitsButNotTheirQueries) {
  const auto count = [this](const char* name, DependencyKind kind) {
    return std::ranges::count(read_tables(folder + "/" + name).rows<Dependency>(), kind,
                              &Dependency::kind);
  };
  using enum DependencyKind;
  EXPECT_EQ(count("hta_simple_add.json.gz", stream_wait), 20);
  EXPECT_EQ(count("hta_simple_add.json.gz", event_record), 20);
  EXPECT_EQ(count("hta_simple_add.json.gz", stream_sync), 16);
  EXPECT_EQ(count("hta_simple_add.json.gz", device_sync), 5);
  EXPECT_EQ(count("hta_event_sync_multistream.json.gz", event_sync), 0);
  EXPECT_EQ(count("nsys_mfu_2gpu_before.sqlite", stream_wait), 200);
  EXPECT_EQ(count("nsys_mfu_2gpu_before.sqlite", stream_sync), 33);
  EXPECT_EQ(count("nsys_mfu_2gpu_before.sqlite", event_sync), 0);
}

TEST_F(PublicTraces, TakeAtMost12BytesForAnOperationAndItsLaunchAsARecording) {
  for (const char* name : {"hta_nccl.json.gz", "nsys_mfu_2gpu_before.sqlite"}) {
    const EventTables trace = read_tables(folder + "/" + name);
    const testing::TemporaryFolder scratch;
    RecordingWriter writer{create_file(scratch / "run"), {}};
    writer.append<GpuOp>(trace.rows<GpuOp>());
    writer.append<HostCall>(trace.rows<HostCall>());
    writer.finish({});
    const auto bytes = static_cast<double>(std::filesystem::file_size(scratch / "run"));
    RecordProperty(name, std::to_string(bytes / trace.rows<GpuOp>().size()));
    EXPECT_LE(bytes / trace.rows<GpuOp>().size(), 12) << name;
  }
}

}  // namespace
}  // namespace gpuwhy

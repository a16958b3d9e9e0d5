#include <protozero/pbf_writer.hpp>

#include "recording/tables.hpp"
#include "support/files.hpp"

namespace gpuwhy {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Five steps that JAX 0.10 profiled on a CPU, with made-up launches and a made-up GPU plane.
/// XLA's own exporter made the JSON of it.
std::string jax_profile(std::string_view ending = "xplane.pb") {
  return read_file(GPUWHY_SOURCE_DIR "/tests/fuzz/seeds/trace/jax." + std::string{ending}).value();
}

std::string proto_number(unsigned field, std::int64_t value) {
  std::string bytes;
  protozero::pbf_writer{bytes}.add_int64(field, value);
  return bytes;
}

std::string proto_bytes(unsigned field, const std::string& value) {
  std::string bytes;
  protozero::pbf_writer{bytes}.add_bytes(field, value);
  return bytes;
}

/// Its events are of type 1. `type` has the fields of that.
std::string plane_with(const std::string& name, const std::string& line, const std::string& type) {
  return proto_bytes(1, proto_bytes(2, name) + proto_bytes(3, line) +
                            proto_bytes(4, proto_number(1, 1) + proto_bytes(2, type)));
}

std::string event_with(const std::string& fields) {
  return proto_bytes(4, proto_number(1, 1) + fields);
}

std::string gpu_with(const std::string& events, const std::string& type = proto_bytes(2, "k")) {
  return plane_with("/device:GPU:3", proto_bytes(2, "Stream #7(Compute)") + events, type) +
         proto_bytes(4, "node1");
}

TEST(XlaProfile, GivesTheEventsOfItsJsonTrace) {
  const EventTables read = read_bytes(jax_profile());
  const EventTables json = read_bytes(jax_profile("trace.json.gz"));
  ASSERT_EQ(read.rows<GpuOp>().size(), 25);
  ASSERT_EQ(read.rows<HostCall>().size(), 20);
  const auto expect_same = [&]<class Row>(std::vector<Row> rows) {
    std::vector<Row> expected = json.rows<Row>();
    EXPECT_EQ(names_of(rows, read.catalog), names_of(expected, json.catalog));
    for (Row& row : rows) row.name = 0;
    for (Row& row : expected) row.name = 0;
    EXPECT_EQ(rows, expected);
  };
  expect_same(read.rows<GpuOp>());
  expect_same(read.rows<HostCall>());
  expect_same(read.rows<Range>());
  EXPECT_TRUE(read.catalog.complete);
  EXPECT_THAT(note_ids(read.catalog), ElementsAre());
}

TEST(XlaProfile, DescribesTheGpuAndTheHost) {
  const Catalog catalog = read_bytes(jax_profile()).catalog;
  EXPECT_THAT(catalog.gpus, ElementsAre(GpuDescription{.index = 0,
                                                       .model = "NVIDIA H100 80GB HBM3",
                                                       .memory_total_bytes = 85'029'158'912,
                                                       .sm_count = 132,
                                                       .compute_capability = 90}));
  EXPECT_EQ(catalog.run.hostname, "node1");
  EXPECT_EQ(catalog.run.started_unix_ns.value_or(0) / second, 1'798'582'597);
}

TEST(XlaProfile, AddsEachLinesStartToItsEventsAndShowsDisplayNames) {
  const std::string type = proto_bytes(2, "dense/MatMul:MatMul") + proto_bytes(4, "MatMul");
  const EventTables read = read_bytes(
      plane_with("/host:CPU", proto_number(3, 1000) + event_with(proto_number(3, 9'000)), type) +
      gpu_with(proto_number(3, 5000) +
               event_with(proto_number(2, 1'500) + proto_number(3, 2'499))));
  EXPECT_THAT(names_of(read.rows<Range>(), read.catalog), ElementsAre("MatMul"));
  ASSERT_EQ(read.rows<GpuOp>().size(), 1);
  EXPECT_EQ(read.rows<GpuOp>()[0].start, 4002);
  EXPECT_EQ(read.rows<GpuOp>()[0].end, 4004);
  EXPECT_EQ(read.rows<GpuOp>()[0].stream, 7);
  EXPECT_EQ(read.catalog.gpus.at(0).index, 3);
}

TEST(XlaProfile, LeavesOutEventsWithoutATime) {
  const EventTables read =
      read_bytes(gpu_with(event_with(proto_number(3, 5000)) + event_with(proto_number(3, -5000)) +
                          event_with(proto_number(5, 12) + proto_number(3, 5000))));
  EXPECT_EQ(read.rows<GpuOp>().size(), 1);
  EXPECT_THAT(note_ids(read.catalog), ElementsAre("invalid-events"));
}

TEST(XlaProfile, HasNoLimitOfAMillionEvents) {
  const std::string event = event_with("");
  std::string events;
  for (int count = 0; count < 1'000'000; ++count) events += event;
  EXPECT_TRUE(read_bytes(plane_with("/host:CPU", events, proto_bytes(2, "$f"))).catalog.complete);
}

TEST(XlaProfile, IsNoJsonWhereItsLengthIsABracket) {
  for (const std::size_t size : {std::size_t{'{'}, std::size_t{'['}}) {
    const std::string start = proto_bytes(2, "/host:CPU");
    const std::string file =
        proto_bytes(1, start + proto_bytes(15, std::string(size - start.size() - 2, ' ')));
    ASSERT_EQ(file[1], size);
    EXPECT_THAT(read_bytes(file).catalog.why_no_gpu_work, HasSubstr("holds no GPU work"));
  }
}

TEST(XlaProfile, PassesOnWhatTheProfilerSays) {
  const Catalog failed =
      read_bytes(jax_profile() + proto_bytes(2, "Failed to load\x1B libcupti")).catalog;
  ASSERT_THAT(note_ids(failed), ElementsAre("profiler-messages"));
  EXPECT_THAT(failed.notes[0].text, HasSubstr("libcupti"));
  EXPECT_THAT(failed.notes[0].text, ::testing::Not(HasSubstr("\x1B")));
  EXPECT_TRUE(failed.complete);
  EXPECT_FALSE(read_bytes(jax_profile() + proto_bytes(3, "Detected GPU events dropped on node1"))
                   .catalog.complete);
}

TEST(XlaProfile, IsRefusedWhenCutBeforeTheEndOfItsEvents) {
  const std::string whole = jax_profile();
  const std::size_t last_plane = whole.find("Task Environment");
  const std::size_t after_gpu = whole.find("/host:metadata") - 5;
  ASSERT_EQ(whole[after_gpu], '\x0A');
  EXPECT_THAT(refusal_of(whole.substr(0, after_gpu)), HasSubstr("cut short"));
  for (std::size_t size = 20; size < last_plane - 8; size += 97) {
    EXPECT_THAT(refusal_of(whole.substr(0, size)), HasSubstr("cut short")) << size;
  }
}

TEST(XlaProfile, IsRefusedWhenDamagedOrJoined) {
  EXPECT_THAT(refusal_of(gpu_with("\x22\x7F")), HasSubstr("damaged XLA profile"));
  EXPECT_THAT(refusal_of(jax_profile() + "\x07"), HasSubstr("damaged XLA profile"));
  EXPECT_THAT(refusal_of(jax_profile() + jax_profile()), HasSubstr("GPU 0 twice"));
}

}  // namespace
}  // namespace gpuwhy

#include <malloc.h>
#include <sys/resource.h>

#include <thread>

#include "recording/format.hpp"
#include "recording/interner.hpp"
#include "recording/random_run.hpp"

namespace gpuwhy {
namespace {

using ::testing::ElementsAre;

TEST(Recording, ReadsWhatWasWritten) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const RandomRun run{seed, 5, static_cast<int>(seed * 3)};
    expect_same(read_bytes(run.bytes), run.tables);
  }
}

TEST(Recording, SortsRowsThatCameInAnyOrder) {
  const RandomRun run{1, 30, 100, true};
  expect_same(read_bytes(run.bytes), run.tables);
}

TEST(Recording, ReadsAFileOfTheFirstFormatVersion) {
  // Never write this file again: it stands for the recordings that users keep.
  const EventTables read = read_tables(GPUWHY_SOURCE_DIR "/tests/recording/version-1.gpuwhy");
  EventTables expected = RandomRun{1, 2, 3}.tables;
  expected.rows<L2Call>().clear();
  expected.rows<ViewCall>().clear();
  expect_same(read, expected);
}

TEST(Recording, ReportsAFullDiskWithoutThrowing) {
  RecordingWriter writer{FileDescriptor{::open("/dev/full", O_WRONLY | O_CLOEXEC)}, RunInfo{}};
  writer.append_row(Range{1, 2, writer.intern("name"), 0, writer.add_process({})});
  writer.finish({});
  EXPECT_EQ(writer.failure(), error_text(ENOSPC));
}

class Writer : public ::testing::Test {
 protected:
  testing::TemporaryFolder folder;
  std::string path = folder / "run";
  RecordingWriter writer{create_file(path), RunInfo{}};
  ProcessId process = writer.add_process({.pid = 1, .whole_until = 0});
};

TEST_F(Writer, KeepsTheOrderOfRowsWithOneStart) {
  std::vector<HostCall> calls;
  calls.reserve(40'000);
  for (Correlation id = 0; id < 40'000; ++id) {
    calls.push_back({.start = 5, .end = 6, .correlation = id});
  }
  writer.append<HostCall>(calls);
  writer.finish({});
  EXPECT_TRUE(read_tables(path).rows<HostCall>() == calls);
}

TEST_F(Writer, MergesMoreOverlappingChunksThanFitInMemory) {
  constexpr int chunks = 60;
  constexpr int rows = 1200;
  writer.describe_gpu({});
  for (int chunk = 0; chunk < chunks; ++chunk) {
    for (int row = 0; row < rows; ++row)
      writer.append_row(GpuReading{.start = row * chunks + chunk});
    writer.flush();
  }
  const auto readings = read_tables(path).rows<GpuReading>();
  ASSERT_EQ(readings.size(), chunks * rows);
  for (int row = 0; row < chunks * rows; ++row) ASSERT_EQ(readings[row].start, row);
}

std::size_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

TEST_F(Writer, HoldsFewOfItsRowsInMemoryAndSoDoesTheReader) {
  constexpr Nanos rows = 400'000;
  const std::size_t limit = heap_bytes() + rows * sizeof(GpuOp) / 4;
  writer.describe_gpu({});
  for (Nanos time = 0; time < rows; ++time) writer.append_row(GpuOp{time, time + 1});
  EXPECT_LT(heap_bytes(), limit);
  writer.finish({});

  const auto source = open_events(path);
  const Rows<GpuOp> stream = source->rows<GpuOp>();
  std::size_t count = 0;
  while (const std::size_t size = stream->next().size()) {
    count += size;
    ASSERT_LT(heap_bytes(), limit);
  }
  EXPECT_EQ(count, rows);
}

TEST_F(Writer, TakesRowsFromSeveralThreads) {
  const auto add = [this](ThreadId thread) {
    for (Nanos time = 0; time < 5000; ++time) {
      writer.append_row(Range{time, time + 1, writer.intern(std::to_string(time)), thread});
      if (time % 1000 == 0) writer.flush();
    }
  };
  std::thread other{add, 1};
  add(2);
  other.join();
  writer.finish({});
  const EventTables read = read_tables(path);
  ASSERT_EQ(read.rows<Range>().size(), 10'000);
  for (const Range& range : read.rows<Range>()) {
    ASSERT_EQ(read.catalog.names[range.name], std::to_string(range.start));
  }
}

TEST_F(Writer, LimitsImpossibleTimes) {
  writer.append_row(Range{.start = 10, .end = 3});
  writer.append_row(Range{.start = INT64_MIN, .end = INT64_MAX});
  writer.flush();
  EXPECT_THAT(read_tables(path).rows<Range>(),
              ElementsAre(Range{-max_time, max_time}, Range{10, 10}));
}

TEST_F(Writer, JoinsWhatIsKnownOfAGpuByItsUuid) {
  EXPECT_EQ(writer.describe_gpu({.index = 3, .model = "H100", .uuid = "a"}), 0);
  EXPECT_EQ(writer.describe_gpu({.uuid = "b"}), 1);
  EXPECT_EQ(writer.describe_gpu({.index = 0, .uuid = "a", .sm_count = 132}), 0);
  writer.flush();
  EXPECT_THAT(read_tables(path).catalog.gpus,
              ElementsAre(GpuDescription{.index = 3, .model = "H100", .uuid = "a", .sm_count = 132},
                          GpuDescription{.uuid = "b"}));
}

TEST_F(Writer, WritesANoteOnceAndCutsALongName) {
  writer.add_note({"id", "text"});
  writer.add_note({"id", "text"});
  const NameId name = writer.intern(std::string(recording::max_text_bytes + 1, 'x'));
  writer.flush();
  const Catalog catalog = read_tables(path).catalog;
  EXPECT_THAT(note_ids(catalog), ElementsAre("id"));
  EXPECT_EQ(catalog.names.at(name).size(), recording::max_text_bytes);
}

TEST_F(Writer, MergesTheNamesBeyondItsLimit) {
  const NameId first = writer.intern("first");
  std::string name(recording::max_text_bytes - 10, 'x');
  for (std::size_t count = 0; count <= recording::max_name_bytes / name.size(); ++count) {
    writer.intern(std::to_string(count) + name);
  }
  const NameId late = writer.intern("late");
  EXPECT_EQ(writer.intern("first"), first);
  writer.finish({});
  const auto source = open_events(path);
  EXPECT_TRUE(source->catalog().complete);
  EXPECT_EQ(source->catalog().names.at(late), recording::Interner::surplus_name);
  EXPECT_THAT(note_ids(source->catalog()), ElementsAre("too-many-names"));
}

TEST_F(Writer, ReportsAFileSizeLimitAndLeavesAValidFile) {
  writer.append_row(Range{1, 2});
  writer.flush();
  EXPECT_FALSE(writer.failure());

  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit low{read_file(path).value_or("").size() + 20, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &low);
  writer.append_row(Range{3, 4});
  writer.flush();
  setrlimit(RLIMIT_FSIZE, &before);
  writer.append_row(Range{5, 6});
  writer.finish({});

  EXPECT_EQ(writer.failure(), error_text(EFBIG));
  const EventTables read = read_tables(path);
  EXPECT_FALSE(read.catalog.complete);
  EXPECT_THAT(read.rows<Range>(), ElementsAre(Range{1, 2}));
}

}  // namespace
}  // namespace gpuwhy

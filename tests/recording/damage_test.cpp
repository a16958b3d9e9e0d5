#include <protozero/pbf_writer.hpp>

#include "recording/format.hpp"
#include "recording/random_run.hpp"

namespace gpuwhy {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

struct StoredChunk {
  std::size_t offset;
  recording::ChunkHeader header;
};

std::vector<StoredChunk> chunks_of(std::string_view bytes) {
  std::vector<StoredChunk> chunks;
  for (std::size_t offset = recording::file_header_size; offset < bytes.size();) {
    chunks.push_back({offset, recording::decode_chunk_header(bytes.substr(offset)).value()});
    offset += recording::chunk_header_size + chunks.back().header.stored_size;
  }
  return chunks;
}

std::string framed(recording::ChunkHeader header, const std::string& payload) {
  header.plain_size = header.stored_size = payload.size();
  header.payload_checksum = recording::checksum(payload);
  return recording::encode_chunk_header(header) + payload;
}

template <class Row>
bool has_rows(const std::vector<Row>& all, const std::vector<Row>& some) {
  return std::all_of(some.begin(), some.end(),
                     [&](const Row& row) { return std::count(all.begin(), all.end(), row) == 1; });
}

TEST(CutRecording, ReadsUpToAnyCut) {
  const RandomRun run{7, 2, 2};
  for (std::size_t size = 1; size < run.bytes.size(); size += size < 100 ? 1 : 7) {
    SCOPED_TRACE(size);
    const EventTables read = read_bytes(std::string_view{run.bytes}.substr(0, size));
    ASSERT_FALSE(read.catalog.complete);
    ASSERT_TRUE(has_rows(run.tables.rows<GpuOp>(), read.rows<GpuOp>()));
    ASSERT_TRUE(has_rows(run.tables.rows<HostCall>(), read.rows<HostCall>()));
    ASSERT_TRUE(has_rows(run.tables.rows<Hole>(), read.rows<Hole>()));
    for (const GpuOp& op : run.tables.rows<GpuOp>()) {
      if (op.process < read.catalog.processes.size() &&
          op.end <= read.catalog.processes[op.process].whole_until) {
        ASSERT_THAT(read.rows<GpuOp>(), Contains(op));
      }
    }
  }
  EXPECT_TRUE(read_bytes(run.bytes.substr(0, run.bytes.size() - 1)).rows<GpuOp>() ==
              run.tables.rows<GpuOp>());
}

/// Every operation is either read or lies in a hole, and the holes count what is lost.
void expect_loss_accounted(const EventTables& read, const EventTables& whole, std::size_t lost) {
  EXPECT_FALSE(read.catalog.complete);
  EXPECT_THAT(note_ids(read.catalog), Contains("damaged-recording"));
  std::vector<Hole> damage = read.rows<Hole>();
  std::erase_if(damage, [](const Hole& hole) { return hole.reason != HoleReason::damaged; });
  std::size_t counted = 0;
  for (const Hole& hole : damage) counted += hole.lost_records;
  EXPECT_EQ(counted, lost);
  EXPECT_EQ(read.rows<GpuOp>().size() + read.rows<HostCall>().size() + read.rows<Hole>().size() -
                damage.size() + lost,
            whole.rows<GpuOp>().size() + whole.rows<HostCall>().size() + whole.rows<Hole>().size());
  for (const GpuOp& op : whole.rows<GpuOp>()) {
    const auto is_same = [&](const GpuOp& other) { return other.start == op.start; };
    const auto covers = [&](const Hole& hole) {
      return hole.process == op.process && hole.start <= op.start && op.end <= hole.end;
    };
    EXPECT_TRUE(std::any_of(read.rows<GpuOp>().begin(), read.rows<GpuOp>().end(), is_same) ||
                std::any_of(damage.begin(), damage.end(), covers));
  }
}

TEST(DamagedRecording, GivesTheOtherChunksAndCountsTheLoss) {
  const RandomRun run{3, 4, 6};
  for (const StoredChunk& chunk : chunks_of(run.bytes)) {
    const std::size_t lost = recording::is_trace(chunk.header.table) ? chunk.header.rows : 0;
    const std::size_t in_header = chunk.offset + 9;
    const std::size_t in_payload = chunk.offset + recording::chunk_header_size;
    for (const std::size_t place : {in_header, in_payload}) {
      SCOPED_TRACE(place);
      std::string bytes = run.bytes;
      bytes[place] ^= 0x10;
      expect_loss_accounted(read_bytes(bytes), run.tables, lost);
    }
  }
}

TEST(DamagedRecording, NoticesAChunkThatIsGone) {
  const RandomRun run{4, 4, 6};
  for (const StoredChunk& chunk : chunks_of(run.bytes)) {
    if (chunk.header.table != GpuOp::table) continue;
    std::string bytes = run.bytes;
    bytes.erase(chunk.offset, recording::chunk_header_size + chunk.header.stored_size);
    expect_loss_accounted(read_bytes(bytes), run.tables, chunk.header.rows);
  }
}

TEST(DamagedRecording, KeepsItsPromisesForNonsenseUnderARightChecksum) {
  const RandomRun run{5, 1, 3};
  std::mt19937 random{1};
  int accepted = 0;
  for (int attempt = 0; attempt < 300; ++attempt) {
    std::string payload;
    for (unsigned column = 1; column < 32; ++column) {
      std::string values(random() % 4, '\0');
      for (char& byte : values) byte = static_cast<char>(random() % (attempt % 2 == 0 ? 3 : 256));
      protozero::pbf_writer{payload}.add_bytes(column, values);
    }
    const recording::ChunkHeader header{
        .table = static_cast<TableNumber>(attempt % 9), .rows = 2, .greatest_end = second};
    const std::string answer = refusal_of(run.bytes + framed(header, payload));
    accepted += answer == "It was accepted." ? 1 : 0;
    EXPECT_THAT(answer, ::testing::AnyOf("It was accepted.", HasSubstr("is malformed")));
  }
  EXPECT_GT(accepted, 0);
}

TEST(DamagedRecording, RefusesTwoRecordingsInOneFile) {
  const RandomRun run{6, 1, 1};
  EXPECT_THAT(refusal_of(run.bytes + run.bytes), HasSubstr("several recordings"));
}

TEST(LaterRecording, SaysThatItsFormatIsNewer) {
  std::string bytes = RandomRun{1, 1, 1}.bytes;
  bytes[recording::magic.size()] = recording::format_version + 1;
  EXPECT_THAT(refusal_of(bytes), HasSubstr("Open it with a newer gpuwhy"));
}

TEST(LaterRecording, SkipsUnknownTablesColumnsEntriesAndFields) {
  RandomRun run{2, 1, 2};
  const std::uint64_t trace_rows = chunks_of(run.bytes).back().header.trace_rows_before;
  const auto add = [&](TableNumber table, const std::string& payload) {
    run.bytes += framed({.table = table,
                         .rows = 1,
                         .least_start = 9 * second,
                         .greatest_end = 9 * second,
                         .trace_rows_before = trace_rows},
                        payload);
  };
  add(static_cast<TableNumber>(500), "not even protobuf");

  std::string columns;
  for (const unsigned number : {5, 30, 32, 1000}) {
    protozero::pbf_writer{columns}.add_bytes(number, "\x01\x02");
  }
  protozero::pbf_writer{columns}.add_bytes(9, "\x07");
  add(Range::table, columns);
  run.tables.rows<Range>().push_back({.start = 9 * second, .end = 9 * second, .thread = 7});

  std::string note;
  protozero::pbf_writer{note}.add_double(99, 1.5);
  protozero::pbf_writer{note}.add_bytes(2, "later");
  std::string entries;
  protozero::pbf_writer{entries}.add_bytes(99, "an entry of a later kind");
  protozero::pbf_writer{entries}.add_message(3, note);
  add(recording::catalog_table, entries);
  run.tables.catalog.notes.push_back({"later", ""});

  expect_same(read_bytes(run.bytes), run.tables);
}

}  // namespace
}  // namespace gpuwhy

#include "recording/tail.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <gpuwhy/error.hpp>

#include "recording/catalog_codec.hpp"
#include "recording/chunk_reader.hpp"
#include "recording/row_decoder.hpp"
#include "support/file_descriptor.hpp"
#include "support/files.hpp"

namespace gpuwhy {
namespace {

/// The host's rows start this much earlier, since it launches work before the GPU runs it.
constexpr Nanos host_lead = 2 * second;
/// A process that is further behind has stopped tracing, and is not waited for.
constexpr Nanos longest_record_delay = 5 * second;

}  // namespace

struct RecordingTail::State {
  struct Chunk {
    std::uint64_t offset;
    recording::ChunkHeader header;
  };

  explicit State(FileDescriptor opened) : file{std::move(opened)} {}

  FileDescriptor file;
  recording::ChunkReader reader{file.get()};
  std::uint64_t offset = recording::file_header_size;
  recording::CatalogDecoder catalog;
  std::vector<Chunk> chunks;

  /// Stops at a chunk that is not whole yet.
  void read_on() {
    while (const auto header = reader.header_at(offset)) {
      const std::uint64_t next = offset + recording::chunk_header_size + header->stored_size;
      if (reader.bytes_at(next - 1, 1).empty()) return;
      if (header->table != recording::Table::catalog) {
        chunks.push_back({offset, *header});
      } else if (const auto payload = reader.plain_payload(offset, *header)) {
        catalog.read(*payload);
      }
      offset = next;
    }
  }

  /// The earliest time from which a table has no more than `most_rows`.
  Nanos start_within(recording::Table table, Nanos earliest, std::size_t most_rows) const {
    std::size_t rows = 0;
    for (const Chunk& chunk : chunks) {
      if (chunk.header.table == table) rows += chunk.header.rows;
      if (rows > most_rows) return std::max(earliest, chunk.header.greatest_end + 1);
    }
    return earliest;
  }

  /// The rows that reach into [`start`, `end`].
  template <class Row>
  void read_rows(const Catalog& lists, Nanos start, Nanos end, std::size_t most_rows,
                 std::vector<Row>& kept) {
    constexpr recording::Table table = recording::Columns<Row>::table;
    const recording::IdLimits limits{lists.gpus.size(), lists.processes.size(), lists.names.size(),
                                     lists.stacks.size()};
    start = start_within(table, start, most_rows);
    std::vector<Row> rows;
    for (const Chunk& chunk : chunks) {
      if (chunk.header.table != table || chunk.header.greatest_end < start) continue;
      const auto payload = reader.plain_payload(chunk.offset, chunk.header);
      if (!payload || !recording::decode_rows(chunk.header, *payload, limits, rows)) {
        throw InputError{"the recording was changed while it was written"};
      }
      std::copy_if(rows.begin(), rows.end(), std::back_inserter(kept),
                   [&](const Row& row) { return row.end >= start && row.start <= end; });
    }
  }
};

RecordingTail::RecordingTail(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    throw InputError{path + " is not a regular file"};
  }
  FileDescriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) throw InputError{fmt::format("cannot read {}: {}", path, error_text(errno))};
  state_ = std::make_unique<State>(std::move(file));
}

RecordingTail::~RecordingTail() = default;

TraceWindow RecordingTail::recent(Nanos now, Nanos length, std::size_t most_rows) {
  State& state = *state_;
  state.read_on();
  const Nanos earliest = std::max<Nanos>(0, now - length);
  std::erase_if(state.chunks, [&](const State::Chunk& chunk) {
    return chunk.header.greatest_end < earliest - host_lead;
  });
  std::sort(state.chunks.begin(), state.chunks.end(), [](const auto& a, const auto& b) {
    return a.header.greatest_end > b.header.greatest_end;
  });

  TraceWindow window{.tables = {.catalog = recording::CatalogDecoder{state.catalog}.finish()},
                     .start = state.start_within(recording::Table::ops, earliest, most_rows),
                     .end = state.catalog.whole_until().value_or(now)};
  const Nanos last = window.end < now - longest_record_delay ? now : window.end;
  EventTables& tables = window.tables;
  state.read_rows(tables.catalog, window.start, last, most_rows, tables.ops);
  state.read_rows(tables.catalog, window.start, last, most_rows, tables.holes);
  const Nanos host_start = window.start - host_lead;
  state.read_rows(tables.catalog, host_start, last, 2 * most_rows, tables.calls);
  state.read_rows(tables.catalog, host_start, last, 2 * most_rows, tables.ranges);
  state.read_rows(tables.catalog, host_start, last, 2 * most_rows, tables.stack_samples);
  return window;
}

}  // namespace gpuwhy

#include "recording/index.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <gpuwhy/error.hpp>

#include "model/tables.hpp"
#include "recording/catalog_codec.hpp"
#include "recording/chunk_reader.hpp"
#include "recording/losses.hpp"
#include "recording/writer_lock.hpp"
#include "support/files.hpp"

namespace gpuwhy::recording {
namespace {

void check_version(std::string_view file_header) {
  if (file_header.size() < file_header_size) return;
  std::uint32_t version = 0;
  std::memcpy(&version, file_header.data() + magic.size(), sizeof version);
  if (version == 0) throw InputError{"the recording's header is damaged."};
  if (version > format_version) {
    throw InputError{fmt::format(
        "it is a recording in format version {}, and this gpuwhy ({}) reads up to version {}. "
        "Open it with a newer gpuwhy.",
        version, GPUWHY_VERSION, format_version)};
  }
}

std::uint64_t size_of_file(int descriptor) {
  struct stat status {};
  if (::fstat(descriptor, &status) != 0) throw InputError{error_text(errno)};
  return static_cast<std::uint64_t>(status.st_size);
}

void add_chunk(Index& index, const ChunkHeader& header, std::uint64_t offset) {
  constexpr std::uint32_t most_joined_rows = 4096;
  std::vector<IndexedChunk>& chunks = index.chunks[header.table];
  if (chunks.empty() || chunks.back().rows + header.rows > most_joined_rows ||
      offset - chunks.back().location.offset > UINT32_MAX) {
    return chunks.push_back({{header.least_start, offset}, header.greatest_end, header.rows});
  }
  auto& [location, greatest_end, rows] = chunks.back();
  index.followers[location.offset].push_back(static_cast<std::uint32_t>(offset - location.offset));
  location.least_start = std::min(location.least_start, header.least_start);
  greatest_end = std::max(greatest_end, header.greatest_end);
  rows += header.rows;
}

}  // namespace

std::vector<ChunkLocation> Index::chunks_within(TableNumber table, Interval time) const {
  std::vector<ChunkLocation> found;
  if (!chunks.contains(table)) return found;
  for (const auto& [location, end, rows] : chunks.at(table)) {
    if (location.least_start <= time.end && end >= time.start) found.push_back(location);
  }
  return found;
}

Index build_index(int descriptor, const ReadProgress& progress, RowCheck check,
                  std::uint64_t most_bytes) {
  ChunkReader file{descriptor};
  check_version(file.bytes_at(0, file_header_size));
  // Asked first, or a job that ends meanwhile would seem cut.
  const bool had_writer = has_writer(descriptor);
  const std::uint64_t size = std::min(size_of_file(descriptor), most_bytes);

  Index index{.file_bytes = size};
  CatalogDecoder decoder;
  Losses losses;
  std::size_t gpus = 0;
  std::size_t processes = 0;
  for (std::uint64_t offset = file_header_size; offset + chunk_header_size <= size;) {
    if (progress) progress({0, offset, size});
    const auto header = file.header_at(offset);
    if (!header) {
      if (file.bytes_at(offset, magic.size()) == magic) {
        throw InputError{
            "it holds several recordings joined together. Give them as separate files."};
      }
      const std::uint64_t next = file.find_header(offset + 1, size);
      losses.skip_bytes(next - offset, decoder.whole_until());
      offset = next;
      continue;
    }
    const std::uint64_t next = offset + chunk_header_size + header->stored_size;
    if (next > size) break;
    gpus = std::max<std::size_t>(gpus, header->gpus);
    processes = std::max<std::size_t>(processes, header->processes);

    bool intact = true;
    if (header->table == catalog_table) {
      const auto payload = file.plain_payload(offset, *header);
      intact = payload && decoder.read(*payload);
    }
    with_table(header->table, [&]<class Row>() {
      intact = header->compression <= Compression::zstd &&
               (check == RowCheck::when_read || file.stored_payload(offset, *header));
      if (!intact) return;
      add_chunk(index, *header, offset);
    });
    losses.pass_chunk(*header, intact);
    offset = next;
  }

  for (auto& [table, chunks] : index.chunks) std::ranges::sort(chunks, {}, &IndexedChunk::location);
  Catalog& catalog = index.catalog = decoder.finish();
  catalog.gpus.resize(std::max(gpus, catalog.gpus.size()));
  catalog.processes.resize(std::max(processes, catalog.processes.size()));
  catalog.complete = catalog.end && !losses.any();
  catalog.is_being_written = had_writer && !catalog.end;
  if (losses.any()) {
    index.lost_name = static_cast<NameId>(catalog.names.size());
    catalog.names.emplace_back(CatalogDecoder::lost_name);
    catalog.notes.push_back(losses.note());
    index.damage = losses.holes(catalog);
  }
  return index;
}

}  // namespace gpuwhy::recording

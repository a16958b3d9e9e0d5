#include "recording/index.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <gpuwhy/error.hpp>

#include "recording/catalog_codec.hpp"
#include "recording/chunk_reader.hpp"
#include "recording/losses.hpp"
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

}  // namespace

Index build_index(int descriptor, const ReadProgress& progress) {
  ChunkReader file{descriptor};
  check_version(file.bytes_at(0, file_header_size));
  const std::uint64_t size = size_of_file(descriptor);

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
    const auto table = static_cast<std::size_t>(header->table);
    if (header->table == Table::catalog) {
      const auto payload = file.plain_payload(offset, *header);
      intact = payload && decoder.read(*payload);
    } else if (table < table_count) {
      intact = header->compression <= Compression::zstd && file.stored_payload(offset, *header);
      if (intact) index.chunks[table].push_back({header->least_start, offset});
    }
    losses.pass_chunk(*header, intact);
    offset = next;
  }

  for (auto& chunks : index.chunks) std::sort(chunks.begin(), chunks.end());
  Catalog& catalog = index.catalog = decoder.finish();
  catalog.gpus.resize(std::max(gpus, catalog.gpus.size()));
  catalog.processes.resize(std::max(processes, catalog.processes.size()));
  catalog.complete = catalog.end && !losses.any();
  if (losses.any()) {
    index.lost_name = static_cast<NameId>(catalog.names.size());
    catalog.names.emplace_back(CatalogDecoder::lost_name);
    catalog.notes.push_back(losses.note());
    index.damage = losses.holes(catalog);
  }
  return index;
}

}  // namespace gpuwhy::recording

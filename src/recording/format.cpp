#include "recording/format.hpp"

#include <xxhash.h>

#include <bit>
#include <cstring>

#include "model/event_source.hpp"

namespace gpuwhy::recording {
namespace {

static_assert(std::endian::native == std::endian::little, "Recordings are little-endian.");

template <class Header, class Visit>
void visit_header(Header& header, Visit visit) {
  visit(header.table);
  visit(header.compression);
  visit(header.rows);
  visit(header.least_start);
  visit(header.greatest_end);
  visit(header.trace_rows_before);
  visit(header.gpus);
  visit(header.processes);
  visit(header.plain_size);
  visit(header.stored_size);
  visit(header.payload_checksum);
}

template <class Value>
void append_fixed(std::string& bytes, Value value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

bool within_limits(const ChunkHeader& header) {
  return header.rows <= max_chunk_rows && header.plain_size <= max_chunk_bytes &&
         header.stored_size <= max_chunk_bytes && header.gpus <= max_gpus &&
         -max_time <= header.least_start && header.least_start <= header.greatest_end &&
         header.greatest_end <= max_time;
}

}  // namespace

std::uint32_t checksum(std::string_view bytes) { return XXH32(bytes.data(), bytes.size(), 0); }

std::string encode_file_header() {
  std::string bytes{magic};
  append_fixed(bytes, format_version);
  return bytes;
}

std::string encode_chunk_header(const ChunkHeader& header) {
  std::string bytes{sync_marker};
  visit_header(header, [&](auto value) { append_fixed(bytes, value); });
  append_fixed(bytes, checksum(bytes));
  return bytes;
}

std::optional<ChunkHeader> decode_chunk_header(std::string_view bytes) {
  if (bytes.size() < chunk_header_size || !bytes.starts_with(sync_marker)) return std::nullopt;
  std::size_t position = sync_marker.size();
  const auto take = [&](auto& value) {
    std::memcpy(&value, bytes.data() + position, sizeof value);
    position += sizeof value;
  };
  ChunkHeader header;
  visit_header(header, take);
  const std::uint32_t actual = checksum(bytes.substr(0, position));
  std::uint32_t expected = 0;
  take(expected);
  if (actual != expected || !within_limits(header)) return std::nullopt;
  return header;
}

}  // namespace gpuwhy::recording

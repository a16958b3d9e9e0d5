#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/events.hpp"

/// The framing of a recording, which docs/recording-format.md specifies.
namespace gpuwhy::recording {

constexpr std::string_view magic = "\x89GPUWHY\n";
constexpr std::uint32_t format_version = 1;
constexpr std::size_t file_header_size = magic.size() + sizeof format_version;

constexpr std::string_view sync_marker = "\xC7gw\x1A";
constexpr std::size_t chunk_header_size = 56;

constexpr std::size_t max_chunk_bytes = 16 << 20;
constexpr std::size_t max_chunk_rows = 1 << 16;
constexpr std::size_t max_text_bytes = 64 << 10;
constexpr std::size_t max_command_bytes = 1 << 20;
constexpr std::size_t max_names = 1 << 20;
constexpr std::size_t max_name_bytes = 256 << 20;  ///< Of all names together.
constexpr std::size_t max_stacks = 1 << 20;
constexpr std::size_t max_gpus = 4096;
constexpr std::size_t max_processes = 65535;
constexpr std::size_t max_notes = 1000;

/// What gpuwhy writes, well within those limits.
constexpr std::size_t rows_per_chunk = 16384;
constexpr std::size_t catalog_bytes_per_chunk = 1 << 20;

constexpr TableNumber catalog_table = 0;

/// Whether losing rows of this table would make a busy GPU look idle, or hide why it was.
constexpr bool is_trace(TableNumber table) {
  return table == GpuOp::table || table == HostCall::table || table == Hole::table;
}

enum class Compression : std::uint16_t { none, zstd };

struct ChunkHeader {
  TableNumber table = catalog_table;
  Compression compression = Compression::none;
  std::uint32_t rows = 0;
  Nanos least_start = 0;
  Nanos greatest_end = 0;
  // These three let a reader make up for chunks that it could not read.
  std::uint64_t trace_rows_before = 0;
  std::uint16_t gpus = 0;
  std::uint16_t processes = 0;
  std::uint32_t plain_size = 0;
  std::uint32_t stored_size = 0;
  std::uint32_t payload_checksum = 0;
};

std::uint32_t checksum(std::string_view bytes);

std::string encode_file_header();
std::string encode_chunk_header(const ChunkHeader& header);

/// Nothing unless `bytes` start with an intact header that keeps to the limits.
std::optional<ChunkHeader> decode_chunk_header(std::string_view bytes);

}  // namespace gpuwhy::recording

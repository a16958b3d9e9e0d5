#pragma once

#include <zstd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "recording/format.hpp"

namespace gpuwhy::recording {

/// Reads chunks at given offsets of a file that it does not own. The views that it returns are
/// valid until its next call. A failure of the file system throws InputError.
class ChunkReader {
 public:
  explicit ChunkReader(int descriptor) : descriptor_{descriptor} {}

  /// Fewer than `size` only at the end of the file.
  std::string_view bytes_at(std::uint64_t offset, std::size_t size);

  std::optional<ChunkHeader> header_at(std::uint64_t offset);

  /// Where the first intact header lies in [`offset`, `end`), or else `end`.
  std::uint64_t find_header(std::uint64_t offset, std::uint64_t end);

  /// The payload of the chunk at `offset` as stored, if it matches its checksum.
  std::optional<std::string_view> stored_payload(std::uint64_t offset, const ChunkHeader& header);

  std::optional<std::string_view> plain_payload(std::uint64_t offset, const ChunkHeader& header);

 private:
  int descriptor_;
  std::string stored_;
  std::uint64_t stored_offset_ = 0;  ///< These two: the part of the file that `stored_` holds.
  std::size_t stored_size_ = 0;
  std::string plain_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd_{nullptr, ZSTD_freeDCtx};
};

}  // namespace gpuwhy::recording

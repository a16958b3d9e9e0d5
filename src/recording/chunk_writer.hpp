#pragma once

#include <zstd.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "recording/format.hpp"
#include "support/file_descriptor.hpp"

namespace gpuwhy::recording {

/// Compresses, frames and writes chunks, until a write fails.
class ChunkWriter {
 public:
  /// Writes the file's header.
  explicit ChunkWriter(FileDescriptor file);

  /// Fills in the header's compression, sizes, checksum and count of earlier trace rows.
  void write(ChunkHeader header, std::string_view payload);

  /// Some file systems only report a failed write here.
  void close();

  bool is_open() const { return static_cast<bool>(file_); }
  const std::optional<std::string>& failure() const { return failure_; }

 private:
  void write_bytes(std::string_view bytes);

  FileDescriptor file_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string compressed_;
  std::uint64_t trace_rows_ = 0;
  std::optional<std::string> failure_;
};

}  // namespace gpuwhy::recording

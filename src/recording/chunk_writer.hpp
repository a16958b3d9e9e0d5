#pragma once

#include <zstd.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "recording/format.hpp"
#include "recording/size_bound.hpp"

namespace gpuwhy::recording {

class ChunkPacker {
 public:
  /// The payload as it is stored, valid until the next call. Fills in the header's compression,
  /// sizes and checksum.
  std::string_view pack(ChunkHeader& header, std::string_view payload);

 private:
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string compressed_;
};

/// Compresses, frames and writes chunks, until a write fails.
class ChunkWriter {
 public:
  /// Writes the file's header.
  explicit ChunkWriter(FileDescriptor file);

  /// Fills in the header's compression, sizes, checksum and count of earlier trace rows.
  void write(ChunkHeader header, std::string_view payload);

  /// The same for what a ChunkPacker gave.
  void write_packed(ChunkHeader header, std::string_view stored);

  /// Stops writing.
  void fail(std::string reason);

  /// Some file systems only report a failed write here.
  void close();

  bool is_open() const { return static_cast<bool>(file_); }
  int descriptor() const { return file_.get(); }
  RecordingSize size() const { return size_; }
  RecordingSize size_with(const ChunkHeader& packed) const;
  const std::optional<std::string>& failure() const { return failure_; }

 private:
  void write_bytes(std::string_view bytes);

  FileDescriptor file_;
  ChunkPacker packer_;
  RecordingSize size_{file_header_size};
  std::uint64_t trace_rows_ = 0;
  std::optional<std::string> failure_;
};

}  // namespace gpuwhy::recording

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "recording/import/decompressor.hpp"

namespace gpuwhy::recording {

/// The content of a file or pipe that it does not own, unpacked if it is gzip or zstd.
/// Throws InputError for a failed read, damaged compression, or content beyond the limits.
class Input {
 public:
  /// `on_read` hears how many of the file's own bytes have been read so far.
  explicit Input(int descriptor, std::function<void(std::uint64_t)> on_read = {});

  /// The first block, which holds at least 512 bytes if the content does. Only before `next`.
  std::string_view head() const { return plain_; }

  /// The next block, valid until the next call. Empty at the end.
  std::string_view next();

  bool is_compressed() const { return decompressor_ != nullptr; }

  /// At the end: whether the compressed data stopped short.
  bool is_cut() const { return decompressor_ && !decompressor_->at_end_of_frame(); }

 private:
  void read_stored();
  void fill();
  void check_size() const;

  int descriptor_;
  std::function<void(std::uint64_t)> on_read_;
  std::unique_ptr<Decompressor> decompressor_;
  std::string stored_;
  std::string_view unread_;
  std::string plain_;
  std::uint64_t stored_bytes_ = 0;
  std::uint64_t plain_bytes_ = 0;
  bool at_end_of_file_ = false;
  bool head_was_taken_ = false;
};

/// The rest of an input as a private file, for readers that seek. It is removed with this object.
class TemporaryCopy {
 public:
  explicit TemporaryCopy(Input& input);
  TemporaryCopy(const TemporaryCopy&) = delete;
  TemporaryCopy& operator=(const TemporaryCopy&) = delete;
  ~TemporaryCopy();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace gpuwhy::recording

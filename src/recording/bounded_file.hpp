#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "recording/chunk_writer.hpp"
#include "recording/size_bound.hpp"

namespace gpuwhy::recording {

/// A recording's file, which a thread of its own keeps within a bound, if there is one. At every
/// moment the file in place is a valid recording. One thread at a time may call it.
class BoundedFile {
 public:
  BoundedFile(FileDescriptor file, std::optional<SizeBound> bound);
  ~BoundedFile() { stop_thinning(); }

  /// As ChunkWriter::write_packed. Fails where thinning cannot make room.
  void write(const ChunkHeader& header, std::string_view stored);
  /// Gives up a thinning that is under way.
  void close();

  bool is_open() const;
  std::optional<std::string> failure() const;
  RecordingSize size() const;
  /// The file that is in place now, for reading. None for a pipe.
  FileDescriptor readable() const;

 private:
  void begin_thinning();
  void stop_thinning();
  void thin(RecordingSize size);
  ChunkWriter thinned_copy(const RecordingSize& size);

  const std::optional<SizeBound> bound_;
  mutable std::mutex mutex_;
  std::condition_variable thinned_;
  ChunkWriter file_;
  FileDescriptor readable_;
  bool is_thinning_ = false;
  std::optional<std::string> why_not_thinned_;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace gpuwhy::recording

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recording/size_bound.hpp"

namespace gpuwhy {

/// `pattern` with %r as the rank (0 without one), %h as the host, %p as our process id and %% as %.
/// Throws InputError for any other letter.
std::string expand_file_pattern(std::string_view pattern);

/// What a default file is named after: "train" for `python3 -u jobs/train.py --epochs 3`.
std::string job_stem(const std::vector<std::string>& command);

/// The recording's file. It is reserved before the job starts, but changed only once it has.
class RecordingFile {
 public:
  /// For an empty `path`, a new file named after the command and the time.
  /// Throws InputError if it cannot be written.
  RecordingFile(const std::string& path, const std::vector<std::string>& command);

  /// Removes a file that was made here and never claimed.
  ~RecordingFile();

  const std::string& path() const { return path_; }

  /// Until it is claimed.
  int descriptor() const { return file_.get(); }

  /// Empties the file and gives it away.
  FileDescriptor claim();

  /// Keeps the file within `bytes`, by putting thinned ones in its place. The result refers to
  /// this. Throws InputError for a pipe or device, or if no file can be made beside it.
  SizeBound bound_to(std::uint64_t bytes);

  /// Where the claimed file is now, since the job may have moved it. One that the job removed is
  /// written again. Nothing if that fails, or for a pipe or device.
  std::optional<std::string> recover() const;

 private:
  void create_new(const std::string& stem);
  void open_named();
  std::string current_path() const;
  FileDescriptor make_successor();
  void put_successor_in_place(int descriptor);
  void discard_successor();

  std::string path_;
  std::string successor_;
  FileDescriptor file_;
  FileDescriptor claimed_;
  bool created_ = false;
};

}  // namespace gpuwhy

#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace gpuwhy {

/// Reads one process's source files while they exist, so that a recording needs none.
class SourceFiles {
 public:
  explicit SourceFiles(std::int64_t pid) : pid_{pid} {}

  /// The absolute path of a file that the process names.
  std::filesystem::path located(const std::string& file) const;

  /// Empty if it cannot be read. Holds until the next call.
  std::string_view text(const std::string& file);

  /// The text of a line, fit to be shown. Empty if there is none.
  std::string line(const std::string& file, std::uint64_t number);

 private:
  std::int64_t pid_;
  std::map<std::string, std::string> texts_;
};

/// "train.py" for a file under the folder in which the user ran gpuwhy.
std::string shown_path(const std::filesystem::path& file);

}  // namespace gpuwhy

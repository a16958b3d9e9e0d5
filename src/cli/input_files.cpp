#include "cli/input_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "gpuwhy/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

/// Whether `report` or `diff` wrote this JSON. A pipe is not read, since that would consume it.
bool is_own_output(const std::filesystem::directory_entry& entry) {
  std::error_code error;
  if (!entry.is_regular_file(error)) return false;
  std::string start = read_file(entry.path(), 64).value_or("");
  std::erase_if(start, [](char letter) { return letter == ' ' || letter == '\n'; });
  return start.starts_with(R"({"schema":1,"complete":)") ||
         start.starts_with(R"({"schema":1,"time":)");
}

std::vector<std::string> traces_in(const std::string& folder) {
  std::vector<std::string> recordings;
  std::vector<std::string> traces;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator{folder, error}) {
    const std::string extension = lower_case(entry.path().extension().string());
    if (entry.is_directory() || entry.path().filename().string().starts_with('.')) continue;
    if (extension == ".gpuwhy") recordings.push_back(entry.path());
    if (extension == ".json" && is_own_output(entry)) continue;
    for (const char* known : {".json", ".gz", ".zst", ".sqlite"}) {
      if (extension == known) traces.push_back(entry.path());
    }
  }
  if (error) throw InputError{fmt::format("cannot read {}: {}", folder, error.message())};
  // JSON files beside recordings are their reports.
  std::vector<std::string>& files = recordings.empty() ? traces : recordings;
  if (files.empty()) {
    throw InputError{folder +
                     " holds no recording (.gpuwhy) or trace (.json, .gz, .zst, .sqlite)."};
  }
  // rank-2 comes before rank-10.
  std::sort(files.begin(), files.end(), [](const std::string& a, const std::string& b) {
    return ::strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return files;
}

}  // namespace

std::vector<std::string> input_files(const std::vector<std::string>& arguments) {
  std::vector<std::string> files;
  for (const std::string& argument : arguments) {
    std::error_code absent;
    const bool is_folder = std::filesystem::is_directory(argument, absent);
    for (const std::string& file : is_folder ? traces_in(argument) : std::vector{argument}) {
      for (const std::string& earlier : files) {
        if (same_file(earlier, file)) throw InputError{file + " is named twice."};
      }
      files.push_back(file);
    }
  }
  return files;
}

}  // namespace gpuwhy

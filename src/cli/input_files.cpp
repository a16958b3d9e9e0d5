#include "cli/input_files.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <functional>
#include <set>
#include <utility>

#include "cli/file_kinds.hpp"
#include "cli/one_job.hpp"
#include "gpuwhy/error.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

/// JAX's traces lie three folders below its log folder, which may be a few below a project's.
constexpr int most_folder_depth = 6;

using FileIdentity = std::pair<dev_t, ino_t>;

/// False if it was there already, under any name.
bool insert_file(std::set<FileIdentity>& seen, const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) != 0 || seen.emplace(status.st_dev, status.st_ino).second;
}

struct FolderListing {
  std::vector<std::string> files;  ///< Those that may be input.
  std::vector<std::string> folders;
  bool has_traces = false;
};

FolderListing list_folder(const std::string& folder, std::error_code& error) {
  FolderListing listing;
  for (const auto& entry : std::filesystem::directory_iterator{folder, error}) {
    if (entry.path().filename().string().starts_with('.')) continue;
    if (std::error_code absent; entry.is_directory(absent)) {
      listing.folders.push_back(entry.path());
    } else if (has_input_name(entry.path()) && !is_own_output(entry.path())) {
      listing.files.push_back(entry.path());
    }
  }
  // JSON files beside recordings are their reports, and so is a testlog beside traces.
  const bool has_recordings = std::ranges::any_of(listing.files, has_recording_name);
  if (has_recordings) std::erase_if(listing.files, std::not_fn(has_recording_name));
  listing.has_traces = has_recordings || std::ranges::any_of(listing.files, starts_like_trace);
  return listing;
}

/// The folders within one that has traces are left alone: they hold older runs.
std::vector<std::string> search_folder(const std::string& top) {
  std::vector<std::string> files;
  std::set<FileIdentity> visited;
  std::vector<std::string> folders{top};
  for (int depth = 0; depth <= most_folder_depth; ++depth) {
    // Of a folder and a link to it, such as `latest`, the folder itself comes first.
    std::ranges::sort(folders, {}, [](const std::string& path) {
      std::error_code absent;
      return std::pair{std::filesystem::is_symlink(path, absent), path};
    });
    for (const std::string& folder : std::exchange(folders, {})) {
      if (!insert_file(visited, folder)) continue;
      std::error_code error;
      FolderListing listing = list_folder(folder, error);
      if (error && depth == 0)
        throw InputError{fmt::format("cannot read {}: {}", printable(folder), error.message())};
      if (!listing.has_traces) {
        std::ranges::move(listing.folders, std::back_inserter(folders));
        // A folder of data or checkpoints is not worth a note for each file.
        if (depth > 0) std::erase_if(listing.files, std::not_fn(was_meant_as_trace));
      }
      std::ranges::move(listing.files, std::back_inserter(files));
    }
  }
  return files;
}

std::vector<std::string> traces_in(const std::string& folder) {
  std::vector<std::string> files = search_folder(folder);
  if (files.empty()) {
    throw InputError{printable(folder) +
                     " holds no recording (.gpuwhy) or trace (.json, .gz, .zst, .sqlite, "
                     ".xplane.pb)."};
  }
  // rank-2 comes before rank-10.
  std::sort(files.begin(), files.end(), [](const std::string& a, const std::string& b) {
    return ::strverscmp(a.c_str(), b.c_str()) < 0;
  });
  std::vector<std::string> traces = files;
  std::erase_if(traces, std::not_fn(starts_like_trace));
  check_one_job(folder, traces);
  if (!traces.empty())
    std::erase_if(files, [](const std::string& path) { return path.ends_with(".testlog.json"); });
  return files;
}

}  // namespace

std::vector<std::string> input_files(const std::vector<std::string>& arguments) {
  std::vector<std::string> files;
  std::set<FileIdentity> seen;
  for (const std::string& argument : arguments) {
    std::error_code absent;
    const bool is_folder = std::filesystem::is_directory(argument, absent);
    for (const std::string& file : is_folder ? traces_in(argument) : std::vector{argument}) {
      if (!insert_file(seen, file)) throw InputError{printable(file) + " is named twice."};
      files.push_back(file);
    }
  }
  return files;
}

}  // namespace gpuwhy

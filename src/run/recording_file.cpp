#include "run/recording_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "gpuwhy/error.hpp"
#include "support/files.hpp"
#include "support/host.hpp"
#include "tracer/rank.hpp"

namespace gpuwhy {
namespace {

constexpr int create_only = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
constexpr std::size_t max_stem_length = 60;

std::string program_or_script(const std::vector<std::string>& command) {
  std::string program = std::filesystem::path{command.front()}.filename();
  for (std::size_t i = 0; i < command.size(); ++i) {
    const std::filesystem::path word{command[i]};
    if (word.extension() == ".py" || word.extension() == ".sh") return word.stem();
    if (program.starts_with("python") && i + 1 < command.size()) {
      if (command[i] == "-m") return command[i + 1];
      if (command[i] == "-c") break;
    }
  }
  return program;
}

}  // namespace

std::string expand_file_pattern(std::string_view pattern) {
  std::string path;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '%') {
      path += pattern[i];
      continue;
    }
    const std::string_view letter = pattern.substr(++i, 1);
    if (letter == "r") {
      path += std::to_string(rank_from_environment().value_or(0));
    } else if (letter == "h") {
      path += host_name();
    } else if (letter == "p") {
      path += std::to_string(::getpid());
    } else if (letter == "%") {
      path += '%';
    } else {
      throw InputError{
          fmt::format("%{} in {} means nothing. Use %r, %h, %p or %%.", letter, pattern)};
    }
  }
  return path;
}

std::string job_stem(const std::vector<std::string>& command) {
  std::string stem = program_or_script(command).substr(0, max_stem_length);
  const auto awkward = [](unsigned char letter) {
    return std::isalnum(letter) == 0 && letter != '-' && letter != '.';
  };
  std::replace_if(stem.begin(), stem.end(), awkward, '_');
  stem.erase(0, stem.find_first_not_of("-._"));
  return stem.empty() ? "job" : stem;
}

RecordingFile::RecordingFile(const std::string& path, const std::vector<std::string>& command)
    : path_{path} {
  if (path.empty()) {
    create_new(fmt::format("{}-{}", job_stem(command), local_time("%Y%m%d-%H%M%S")));
  } else {
    open_named();
  }
}

void RecordingFile::create_new(const std::string& stem) {
  for (int attempt = 1; !file_; ++attempt) {
    path_ = attempt == 1 ? stem + ".gpuwhy" : fmt::format("{}-{}.gpuwhy", stem, attempt);
    const int file = ::open(path_.c_str(), create_only, 0666);
    if (file < 0 && errno != EEXIST) {
      throw InputError{fmt::format("cannot write {}: {}.\nName another file with -o FILE.", path_,
                                   error_text(errno))};
    }
    file_ = FileDescriptor{file};
  }
  created_ = true;
}

void RecordingFile::open_named() {
  int file = ::open(path_.c_str(), create_only, 0666);
  created_ = file >= 0;
  // A pipe without a reader must fail rather than hang.
  if (!created_ && errno == EEXIST) {
    file = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
  }
  if (file < 0) throw InputError{fmt::format("cannot write {}: {}", path_, error_text(errno))};
  file_ = FileDescriptor{file};

  struct stat status {};
  if (::fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
      ::flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError{
        fmt::format("another run is recording to {}.\nPut %r or %p in the name.", path_)};
  }
}

RecordingFile::~RecordingFile() {
  if (file_ && created_) ::unlink(path_.c_str());
}

FileDescriptor RecordingFile::claim() {
  // Devices and pipes cannot be emptied, and need not be.
  [[maybe_unused]] const int emptied = ::ftruncate(file_.get(), 0);
  if (struct stat status{}; ::fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode)) {
    claimed_ = FileDescriptor{::fcntl(file_.get(), F_DUPFD_CLOEXEC, 0)};
  }
  return std::move(file_);
}

SizeBound RecordingFile::bound_to(std::uint64_t bytes) {
  if (struct stat status{}; ::fstat(file_.get(), &status) != 0 || !S_ISREG(status.st_mode))
    throw InputError{fmt::format("--max-size needs a regular file, which {} is not.", path_)};
  make_successor();
  discard_successor();
  SizeBound bound = bound_of_file(bytes);
  bound.make_file = [this] { return make_successor(); };
  bound.put_in_place = [this](int descriptor) { put_successor_in_place(descriptor); };
  bound.discard_file = [this] { discard_successor(); };
  return bound;
}

/// The job may have moved the file, and its name may be a link. Empty if it was removed.
std::string RecordingFile::current_path() const {
  const std::string open_file = fmt::format("/proc/self/fd/{}", (file_ ? file_ : claimed_).get());
  std::error_code error;
  const std::string target = std::filesystem::read_symlink(open_file, error);
  return same_file(open_file, target) ? target : "";
}

FileDescriptor RecordingFile::make_successor() {
  const std::string current = current_path();
  const auto folder = std::filesystem::path{current.empty() ? path_ : current}.parent_path();
  std::string name = folder / ".gpuwhy-thinning-XXXXXX";
  FileDescriptor file{::mkostemp(name.data(), O_CLOEXEC)};
  if (!file) {
    throw InputError{
        fmt::format("--max-size needs to make a file beside {}: {}", path_, error_text(errno))};
  }
  successor_ = name;
  return file;
}

void RecordingFile::put_successor_in_place(int descriptor) {
  FileDescriptor next{::fcntl(descriptor, F_DUPFD_CLOEXEC, 0)};
  struct stat status {};
  if (!next || ::fstat(claimed_.get(), &status) != 0) throw Error{error_text(errno)};
  // Without its group, the file must not have that group's rights.
  const bool has_group = ::fchown(descriptor, static_cast<uid_t>(-1), status.st_gid) == 0;
  ::fchmod(descriptor, status.st_mode & (has_group ? 0777 : 0707));
  ::flock(descriptor, LOCK_EX | LOCK_NB);
  if (const std::string current = current_path(); current.empty()) {
    discard_successor();
  } else if (::rename(successor_.c_str(), current.c_str()) != 0) {
    throw Error{error_text(errno)};
  }
  successor_.clear();
  claimed_ = std::move(next);
}

void RecordingFile::discard_successor() {
  if (!successor_.empty()) ::unlink(std::exchange(successor_, {}).c_str());
}

std::optional<std::string> RecordingFile::recover() const {
  namespace fs = std::filesystem;
  if (!claimed_) return std::nullopt;
  const std::string open_file = fmt::format("/proc/self/fd/{}", claimed_.get());
  std::error_code error;
  if (!fs::exists(open_file, error) || same_file(open_file, path_)) return path_;
  if (fs::path moved = fs::read_symlink(open_file, error); same_file(open_file, moved)) {
    return moved;
  }
  for (const fs::path& place : {fs::path{path_}, fs::path{path_}.filename()}) {
    if (fs::copy_file(open_file, place, error)) return place;
  }
  return std::nullopt;
}

}  // namespace gpuwhy

#include "support/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "gpuwhy/error.hpp"
#include "support/file_descriptor.hpp"

namespace gpuwhy {
namespace {

int write_in_place(const std::string& path, std::string_view bytes) {
  const FileDescriptor file{::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)};
  return file ? write_all(file.get(), bytes) : errno;
}

int write_and_rename(const std::string& path, std::string_view bytes, std::optional<mode_t> mode) {
  // A symbolic link keeps pointing at the new content.
  std::error_code unresolved;
  const std::string resolved = std::filesystem::canonical(path, unresolved).string();
  const std::string& target = unresolved ? path : resolved;
  const std::string temporary = fmt::format("{}.{}.tmp", target, ::getpid());
  FileDescriptor file{
      ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode.value_or(0666))};
  if (!file) return errno;
  int error = write_all(file.get(), bytes);
  if (error == 0 && ::close(file.release()) != 0) error = errno;
  if (error == 0 && ::rename(temporary.c_str(), target.c_str()) != 0) error = errno;
  if (error != 0) ::unlink(temporary.c_str());
  return error;
}

}  // namespace

std::string error_text(int error) { return std::generic_category().message(error); }

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
  const FileDescriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  if (!file) return std::nullopt;
  std::string content;
  std::array<char, 16384> block;
  while (content.size() < limit) {
    const ssize_t size =
        ::read(file.get(), block.data(), std::min(block.size(), limit - content.size()));
    if (size == 0) break;
    if (size > 0) {
      content.append(block.data(), static_cast<std::size_t>(size));
    } else if (errno != EINTR) {
      return std::nullopt;
    }
  }
  return content;
}

int write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = ::write(descriptor, bytes.data(), bytes.size());
    if (size >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(size));
    } else if (errno == EAGAIN) {
      // A job may leave the terminal that it shares with us non-blocking.
      pollfd writable{descriptor, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

void replace_file(const std::string& path, std::string_view bytes) {
  struct stat status {};
  int error = 0;
  if (::stat(path.c_str(), &status) != 0) {
    error = write_and_rename(path, bytes, std::nullopt);
  } else if (S_ISREG(status.st_mode) && !path.starts_with("/dev/std") &&
             !path.starts_with("/dev/fd/")) {
    error = write_and_rename(path, bytes, status.st_mode & 0777);
  } else {
    error = write_in_place(path, bytes);
  }
  if (error != 0) throw InputError{fmt::format("cannot write {}: {}", path, error_text(error))};
}

bool same_file(const std::string& first, const std::string& second) {
  std::error_code absent;
  return std::filesystem::equivalent(first, second, absent);
}

}  // namespace gpuwhy

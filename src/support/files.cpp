#include "support/files.hpp"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "support/file_descriptor.hpp"
#include "support/text.hpp"

namespace gpuwhy {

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

bool same_file(const std::string& first, const std::string& second) {
  std::error_code absent;
  return std::filesystem::equivalent(first, second, absent);
}

std::vector<std::string> short_names(const std::vector<std::string>& paths) {
  std::string_view common = paths.empty() ? std::string_view{} : paths[0];
  for (const std::string& path : paths) {
    common = common.substr(0, std::ranges::mismatch(common, path).in1 - common.begin());
  }
  std::vector<std::string> names;
  names.reserve(paths.size());
  for (const std::string& path : paths) {
    names.push_back(printable(path.substr(common.rfind('/') + 1)));
  }
  return names;
}

}  // namespace gpuwhy

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

/// The system's words for an errno value.
std::string error_text(int error);

/// Up to `limit` bytes of a file, or nothing if it cannot be read.
std::optional<std::string> read_file(const std::string& path, std::size_t limit = 1 << 24);

/// Writes all of `bytes`. Returns 0, or the errno value that stopped it.
int write_all(int descriptor, std::string_view bytes);

/// Whether both paths exist and lead to one file.
bool same_file(const std::string& first, const std::string& second);

/// The paths from the folder that they all lie in, to show to the user.
std::vector<std::string> short_names(const std::vector<std::string>& paths);

}  // namespace gpuwhy

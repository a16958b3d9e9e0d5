#include "run/stacks/source_files.hpp"

#include <fmt/format.h>

#include "support/files.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t max_source_bytes = 2 << 20;
constexpr std::size_t max_open_sources = 32;
constexpr std::size_t max_line_columns = 200;

}  // namespace

std::filesystem::path SourceFiles::located(const std::string& file) const {
  std::error_code gone;
  auto folder = std::filesystem::read_symlink(fmt::format("/proc/{}/cwd", pid_), gone);
  if (gone) folder = std::filesystem::current_path(gone);
  return (folder / file).lexically_normal();
}

std::string_view SourceFiles::text(const std::string& file) {
  if (!texts_.contains(file)) {
    if (texts_.size() == max_open_sources) texts_.clear();
    std::error_code absent;
    const bool is_file = std::filesystem::is_regular_file(file, absent);
    texts_[file] = is_file ? read_file(file, max_source_bytes).value_or("") : "";
  }
  return texts_[file];
}

std::string SourceFiles::line(const std::string& file, std::uint64_t number) {
  std::string_view rest = text(file);
  for (; number > 1; --number) {
    const std::size_t end = rest.find('\n');
    if (end == std::string_view::npos) return {};
    rest.remove_prefix(end + 1);
  }
  return shorten(printable(trim(rest.substr(0, rest.find('\n')))), max_line_columns);
}

std::string shown_path(const std::filesystem::path& file) {
  std::error_code unknown;
  const auto relative = file.lexically_relative(std::filesystem::current_path(unknown));
  return relative.empty() || *relative.begin() == ".." ? file : relative;
}

}  // namespace gpuwhy

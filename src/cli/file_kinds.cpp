#include "cli/file_kinds.hpp"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "gpuwhy/error.hpp"
#include "recording/format.hpp"
#include "recording/import/input.hpp"
#include "recording/import/xspace.hpp"
#include "support/file_descriptor.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

bool has_ending(const std::string& path, std::initializer_list<std::string_view> endings) {
  const std::string name = lower_case(path);
  return std::ranges::any_of(endings, [&](auto ending) { return name.ends_with(ending); });
}

}  // namespace

bool has_input_name(const std::string& path) {
  return has_ending(path,
                    {".gpuwhy", ".json", ".gz", ".zst", ".sqlite", ".xplane.pb", ".nsys-rep"});
}

bool has_recording_name(const std::string& path) {
  return has_ending(path, {".gpuwhy", ".gpuwhy.gz", ".gpuwhy.zst"});
}

std::string start_of_content(const std::string& path) try {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return {};
  const FileDescriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  return std::string{recording::Input{file.get()}.head()};
} catch (const InputError&) {
  return {};
}

bool starts_like_trace(const std::string& path) {
  const std::string start = start_of_content(path);
  if (start.starts_with("SQLite format 3"))
    return contains(start, "StringIds") || contains(start, "CUPTI_ACTIVITY_KIND_");
  return start.starts_with(recording::magic) || recording::is_xspace(start) ||
         contains(start, R"("traceEvents")") || contains(start, R"("deviceProperties")") ||
         contains(start, R"("ph":)");
}

bool was_meant_as_trace(const std::string& path) {
  return has_recording_name(path) ||
         has_ending(path, {"trace.json", "trace.json.gz", ".xplane.pb", ".nsys-rep"}) ||
         starts_like_trace(path) || start_of_content(path).empty();
}

bool is_own_output(const std::string& path) {
  if (!has_ending(path, {".json"})) return false;
  std::string start = start_of_content(path).substr(0, 64);
  std::erase_if(start, [](char letter) { return letter == ' ' || letter == '\n'; });
  return start.starts_with(R"({"schema":1,"complete":)") ||
         start.starts_with(R"({"schema":1,"time":)");
}

}  // namespace gpuwhy

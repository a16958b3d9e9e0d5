#include "monitor/host/process_stat.hpp"

#include <vector>

#include "monitor/host/kernel_text.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace gpuwhy {

std::optional<ProcessStat> parse_process_stat(std::string_view text) {
  // A name may hold spaces and parentheses of its own.
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(')');
  if (close == std::string_view::npos || open > close) return std::nullopt;
  const std::vector<std::string_view> fields = fields_of(text.substr(close + 1));
  // Numbered as in proc(5), where the field after the name is the third.
  const auto field = [&](std::size_t number) {
    return whole_number(fields[number - 3]).value_or(0);
  };
  if (fields.size() < 24 - 2) return std::nullopt;
  return ProcessStat{.name = printable(text.substr(open + 1, close - open - 1)),
                     .state = fields[0][0],
                     .parent = static_cast<std::int64_t>(field(4)),
                     .cpu_ticks = field(14) + field(15) + field(16) + field(17),
                     .start_ticks = field(22),
                     .rss_pages = field(24)};
}

std::optional<ProcessStat> read_process_stat(std::int64_t pid, const std::string& root) {
  return parse_process_stat(
      read_file(root + "/proc/" + std::to_string(pid) + "/stat").value_or(""));
}

std::optional<std::uint64_t> read_core_wait(const std::string& folder) {
  const std::string text = read_file(folder + "/schedstat", 256).value_or("");
  const std::vector<std::string_view> fields = fields_of(text);
  return fields.size() >= 2 ? whole_number(fields[1]) : std::nullopt;
}

}  // namespace gpuwhy

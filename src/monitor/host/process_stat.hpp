#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpuwhy {

/// From /proc/PID/stat.
struct ProcessStat {
  std::string name;
  char state = 0;  ///< Of its main thread, as in proc(5).
  std::int64_t parent = 0;
  std::uint64_t cpu_ticks = 0;  ///< With those of the children that it has waited for.
  std::uint64_t start_ticks = 0;
  std::uint64_t rss_pages = 0;
};

std::optional<ProcessStat> parse_process_stat(std::string_view text);

/// `root` is the folder that holds proc/.
std::optional<ProcessStat> read_process_stat(std::int64_t pid, const std::string& root = "");

/// The nanoseconds so far in which a thread was ready to run, and had no CPU core. `folder` is the
/// thread's in /proc, or a process's for its main thread.
std::optional<std::uint64_t> read_core_wait(const std::string& folder);

}  // namespace gpuwhy

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "monitor/host/process_stat.hpp"

namespace gpuwhy {

struct ResidentProcess {
  std::int64_t pid = 0;
  std::string name;
  std::uint64_t rss_bytes = 0;
};

struct TreeUsage {
  std::optional<double> cpu_s;             ///< Since the tree was first looked at. Never falls.
  std::optional<std::uint64_t> rss_bytes;  ///< A sum, in which shared pages count for each sharer.
  std::optional<std::uint64_t> peak_rss_bytes;
  std::vector<ResidentProcess> processes{};  ///< Those that hold any memory.
};

/// Follows the CPU time and memory of this process's descendants, those that have ended included.
class ProcessTree {
 public:
  /// This process and all below it.
  static ProcessTree with_self();

  /// Our child `job`, which has only just started, and every descendant that is no older.
  static ProcessTree of_job(std::int64_t job);

  TreeUsage read();

 private:
  struct Entry {
    std::uint64_t inode = 0;   ///< Differs when a pid is reused.
    std::optional<int> depth;  ///< Below this process; absent outside the tree.
  };

  ProcessTree(bool with_self, std::uint64_t oldest_start_ticks);
  bool scan();
  bool place(std::int64_t pid, std::uint64_t inode, const ProcessStat& stat);

  bool with_self_;
  std::uint64_t oldest_start_ticks_;
  std::int64_t own_pid_;
  /// Every process on the host, so that a stranger's files are read only once.
  std::map<std::int64_t, Entry> entries_;
  std::optional<double> cpu_before_s_;
  std::uint64_t largest_child_before_bytes_;
  double cpu_s_ = 0;
  std::optional<std::uint64_t> peak_rss_bytes_;
};

}  // namespace gpuwhy

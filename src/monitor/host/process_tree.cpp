#include "monitor/host/process_tree.hpp"

#include <dirent.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "monitor/host/kernel_text.hpp"

namespace gpuwhy {
namespace {

struct KernelTally {
  double cpu_s;
  std::uint64_t largest_rss_bytes;
};

KernelTally kernel_tally(int whose) {
  rusage usage{};
  ::getrusage(whose, &usage);
  return {static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
              static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
          static_cast<std::uint64_t>(usage.ru_maxrss) * 1024};
}

struct CloseFolder {
  void operator()(DIR* folder) const { ::closedir(folder); }
};

}  // namespace

ProcessTree::ProcessTree(bool with_self, std::uint64_t oldest_start_ticks)
    : with_self_{with_self},
      oldest_start_ticks_{oldest_start_ticks},
      own_pid_{::getpid()},
      largest_child_before_bytes_{kernel_tally(RUSAGE_CHILDREN).largest_rss_bytes} {
  // The kernel's tally of children survives exec, so it may hold a shell's earlier commands.
  if (!with_self) cpu_before_s_ = kernel_tally(RUSAGE_CHILDREN).cpu_s;
}

ProcessTree ProcessTree::with_self() { return {true, 0}; }

ProcessTree ProcessTree::of_job(std::int64_t job) {
  return {false, read_process_stat(job).value_or(ProcessStat{}).start_ticks};
}

/// Fails while the parent's place is unknown.
bool ProcessTree::place(std::int64_t pid, std::uint64_t inode, const ProcessStat& stat) {
  std::optional<int> depth;
  if (pid == own_pid_) {
    depth = 0;
  } else if (stat.parent != 0 && stat.start_ticks >= oldest_start_ticks_) {
    const auto parent = entries_.find(stat.parent);
    if (parent == entries_.end()) return false;
    if (parent->second.depth) depth = *parent->second.depth + 1;
  }
  entries_[pid] = {inode, depth};
  return true;
}

bool ProcessTree::scan() {
  const std::unique_ptr<DIR, CloseFolder> folder{::opendir("/proc")};
  if (!folder) return false;
  struct Newcomer {
    std::int64_t pid;
    std::uint64_t inode;
    ProcessStat stat;
  };
  std::vector<Newcomer> newcomers;
  std::map<std::int64_t, Entry> before = std::exchange(entries_, {});
  while (const dirent* item = ::readdir(folder.get())) {
    const auto pid = static_cast<std::int64_t>(whole_number(item->d_name).value_or(0));
    if (pid == 0) continue;
    if (auto known = before.extract(pid); known && known.mapped().inode == item->d_ino) {
      entries_.insert(std::move(known));
    } else if (std::optional<ProcessStat> stat = read_process_stat(pid)) {
      newcomers.push_back({pid, item->d_ino, std::move(*stat)});
    }
  }
  // Pids wrap, so a child can come before its parent. One whose parent just ended waits a scan.
  while (std::erase_if(newcomers, [&](const Newcomer& newcomer) {
           return place(newcomer.pid, newcomer.inode, newcomer.stat);
         }) > 0) {
  }
  return entries_.contains(own_pid_);
}

TreeUsage ProcessTree::read() {
  if (!scan()) return {};
  std::vector<std::pair<int, std::int64_t>> members;
  for (const auto& [pid, entry] : entries_) {
    if (entry.depth >= (with_self_ ? 0 : 1)) members.emplace_back(*entry.depth, pid);
  }
  // A child's time passes to the parent that waits for it. With parents read first, one that ends
  // meanwhile is missed once instead of counted twice.
  std::sort(members.begin(), members.end());
  const KernelTally ended = kernel_tally(RUSAGE_CHILDREN);
  double cpu_s = with_self_ ? 0 : ended.cpu_s;
  std::uint64_t rss_bytes = 0;
  std::vector<ResidentProcess> resident;
  for (const auto& member : members) {
    const ProcessStat stat = read_process_stat(member.second).value_or(ProcessStat{});
    cpu_s += static_cast<double>(stat.cpu_ticks) / static_cast<double>(::sysconf(_SC_CLK_TCK));
    const std::uint64_t own = stat.rss_pages * static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
    rss_bytes += own;
    if (own > 0) resident.push_back({member.second, stat.name, own});
  }
  if (!cpu_before_s_) cpu_before_s_ = cpu_s;
  cpu_s_ = std::max(cpu_s_, cpu_s - *cpu_before_s_);

  TreeUsage usage{.cpu_s = cpu_s_, .processes = std::move(resident)};
  if (rss_bytes > 0) usage.rss_bytes = rss_bytes;
  peak_rss_bytes_ = std::max(peak_rss_bytes_, usage.rss_bytes);
  // The kernel knows of a single process's peak even where it fell between two samples.
  if (ended.largest_rss_bytes >
      std::max(largest_child_before_bytes_, peak_rss_bytes_.value_or(0))) {
    peak_rss_bytes_ = ended.largest_rss_bytes;
  }
  usage.peak_rss_bytes = peak_rss_bytes_;
  return usage;
}

}  // namespace gpuwhy

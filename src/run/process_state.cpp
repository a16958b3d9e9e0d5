#include "run/process_state.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "monitor/host/kernel_text.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

std::string kernel_file(const std::string& path) { return read_file(path, 1 << 14).value_or(""); }

/// `membership` is a line of /proc/PID/cgroup: "number:controllers:path".
bool is_frozen(std::string_view membership, const std::string& root) {
  const auto file = [&](std::string_view hierarchy, std::string_view name) {
    const std::string_view group = membership.substr(membership.find('/'));
    return kernel_file(fmt::format("{}/sys/fs/cgroup{}{}/{}", root, hierarchy, group, name));
  };
  if (membership.starts_with("0::/")) {
    return contains(file("", "cgroup.events") + file("/unified", "cgroup.events"), "frozen 1");
  }
  return contains(membership, ":freezer:/") &&
         file("/freezer", "freezer.state").starts_with("FROZEN");
}

}  // namespace

bool is_suspended(pid_t process, const std::string& root) {
  // The main thread's file, since the process's own sums over all threads.
  const std::string stat = kernel_file(fmt::format("{0}/proc/{1}/task/{1}/stat", root, process));
  const std::size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return false;
  const char state = stat[name_end + 2];
  if (state == 'T') return true;
  // A frozen process shows as asleep.
  if (state != 'S' && state != 'D') return false;
  const std::string groups = kernel_file(fmt::format("{}/proc/{}/cgroup", root, process));
  // A group that we are in is not frozen, since we run.
  if (groups == kernel_file(root + "/proc/self/cgroup")) return false;
  return std::ranges::any_of(fields_of(groups, "\n"),
                             [&](std::string_view line) { return is_frozen(line, root); });
}

}  // namespace gpuwhy

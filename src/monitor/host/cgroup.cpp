#include "monitor/host/cgroup.hpp"

#include <sched.h>
#include <ranges>

#include <algorithm>
#include <array>
#include <vector>

#include "monitor/host/kernel_text.hpp"
#include "support/files.hpp"

namespace gpuwhy {
namespace {

/// Version 1 spells "no limit" as the largest multiple of the page size.
constexpr std::uint64_t unlimited_memory = 1ULL << 62;

/// The empty controller stands for version 2, whose line names none.
bool lists_controller(std::string_view list, std::string_view controller) {
  if (controller.empty()) return list.empty();
  const std::vector<std::string_view> names = fields_of(list, ",");
  return std::find(names.begin(), names.end(), controller) != names.end();
}

/// In mountinfo, a path's spaces and backslashes are written as `\ooo`.
std::string unescaped_path(std::string_view field) {
  std::string path;
  while (!field.empty()) {
    const bool may_escape = field.size() >= 4 && field.front() == '\\';
    const auto code = may_escape ? whole_number(field.substr(1, 3), 8) : std::nullopt;
    path += code ? static_cast<char>(*code) : field.front();
    field.remove_prefix(code ? 4 : 1);
  }
  return path;
}

struct CgroupTree {
  std::string root;
  std::string memberships = read_file(root + "/proc/self/cgroup").value_or("");
  std::string mounts = read_file(root + "/proc/self/mountinfo").value_or("");

  std::optional<std::string_view> own_path(std::string_view controller) const {
    for (const std::string_view line : fields_of(memberships, "\n")) {
      // The path may hold further colons.
      const std::size_t list = line.find(':') + 1;
      const std::size_t path = line.find(':', list) + 1;
      if (path > 0 && lists_controller(line.substr(list, path - 1 - list), controller)) {
        return line.substr(path);
      }
    }
    return std::nullopt;
  }

  /// Our group's folder and each visible one above it, from the top down.
  std::vector<std::string> folders(std::string_view controller) const {
    const std::optional<std::string_view> path = own_path(controller);
    if (!path) return {};
    for (const std::string_view line : fields_of(mounts, "\n")) {
      const std::vector<std::string_view> fields = fields_of(line);
      const auto dash = std::find(fields.begin(), fields.end(), "-");
      if (dash - fields.begin() < 6 || fields.end() - dash < 4) continue;
      const bool matches = controller.empty()
                               ? dash[1] == "cgroup2"
                               : dash[1] == "cgroup" && lists_controller(dash[3], controller);
      // A container mounts only its own part of the tree, yet may be told its full path.
      const std::string mounted_path = unescaped_path(fields[3]);
      const std::vector<std::string_view> mounted = fields_of(mounted_path, "/");
      const std::vector<std::string_view> own = fields_of(*path, "/");
      const auto below = std::mismatch(mounted.begin(), mounted.end(), own.begin(), own.end());
      if (!matches || below.first != mounted.end()) continue;
      std::vector<std::string> result{root + unescaped_path(fields[4])};
      for (auto name = below.second; name != own.end(); ++name) {
        if (*name == "..") return {};
        result.push_back(result.back() + "/" + std::string{*name});
      }
      return result;
    }
    return {};
  }
};

void tighten_cpu(CgroupLimits& limits, std::optional<std::uint64_t> quota,
                 std::optional<std::uint64_t> period) {
  if (quota.value_or(0) == 0 || period.value_or(0) == 0) return;
  const double cores = static_cast<double>(*quota) / static_cast<double>(*period);
  limits.cpu_cores = std::min(cores, limits.cpu_cores.value_or(cores));
}

void tighten_memory(CgroupLimits& limits, const std::string& folder, const char* limit_file,
                    const char* usage_file, const char* cache_key) {
  const std::optional<std::uint64_t> limit = number_in_file(folder + limit_file);
  if (!limit || *limit >= limits.memory_bytes.value_or(unlimited_memory)) return;
  limits.memory_bytes = limit;
  limits.memory_used_bytes = number_in_file(folder + usage_file);
  if (!limits.memory_used_bytes) return;
  const std::string statistics = read_file(folder + "/memory.stat").value_or("");
  *limits.memory_used_bytes -=
      std::min(*limits.memory_used_bytes, number_after(statistics, cache_key).value_or(0));
}

std::optional<double> cores_in_affinity() {
  // One cpu_set_t is too small for machines with over 1,024 cores.
  std::array<cpu_set_t, 16> mask{};
  if (::sched_getaffinity(0, sizeof mask, mask.data()) != 0) return std::nullopt;
  return CPU_COUNT_S(sizeof mask, mask.data());
}

}  // namespace

CgroupLimits read_cgroup_limits(const std::string& root) {
  const CgroupTree tree{root};
  CgroupLimits limits;
  for (const std::string& folder : tree.folders("")) {
    const std::string text = read_file(folder + "/cpu.max").value_or("");
    const std::vector<std::string_view> fields = fields_of(text);
    if (fields.size() == 2) tighten_cpu(limits, whole_number(fields[0]), whole_number(fields[1]));
    tighten_memory(limits, folder, "/memory.max", "/memory.current", "inactive_file");
  }
  for (const std::string& folder : tree.folders("cpu")) {
    tighten_cpu(limits, number_in_file(folder + "/cpu.cfs_quota_us"),
                number_in_file(folder + "/cpu.cfs_period_us"));
  }
  for (const std::string& folder : tree.folders("memory")) {
    tighten_memory(limits, folder, "/memory.limit_in_bytes", "/memory.usage_in_bytes",
                   "total_inactive_file");
  }
  return limits;
}

std::string oom_kill_counter_file(const std::string& root) {
  const CgroupTree tree{root};
  for (const auto& [controller, name] :
       {std::pair{"", "/memory.events"}, {"memory", "/memory.oom_control"}}) {
    const std::vector<std::string> folders = tree.folders(controller);
    // A group without the controller is counted in the nearest one above it.
    for (const std::string& folder : std::views::reverse(folders)) {
      if (number_after(read_file(folder + name).value_or(""), "oom_kill")) return folder + name;
    }
  }
  return root + "/proc/vmstat";
}

std::optional<double> usable_cpu_cores(const CgroupLimits& limits) {
  const std::optional<double> allowed = cores_in_affinity();
  const std::optional<double> quota = limits.cpu_cores;
  if (allowed && quota) return std::min(*allowed, *quota);
  return allowed ? allowed : quota;
}

}  // namespace gpuwhy

#include "run/memory/host_kill_watch.hpp"

#include "monitor/host/kernel_text.hpp"
#include "support/files.hpp"

namespace gpuwhy {
namespace {

/// A large process takes seconds to give its memory back.
constexpr Nanos longest_dying = 5 * second;
/// Growth is measured over at most this time, from sizes that lie this far apart.
constexpr Nanos growth_horizon = 600 * second;
constexpr Nanos size_interval = 10 * second;
constexpr double nearly_at_limit = 0.95;
/// The count may include strangers. Linux kills the largest process, so a job with less than this
/// share of the limit is hardly its choice.
constexpr double least_share_of_a_victims_job = 0.1;

}  // namespace

HostKillWatch::HostKillWatch(RecordingWriter& writer, std::string root)
    : writer_{writer},
      root_{std::move(root)},
      counter_file_{oom_kill_counter_file(root_)},
      cgroup_limit_{read_cgroup_limits(root_).memory_bytes},
      kills_{read_kill_count()} {
  const std::string text = read_file(root_ + "/proc/meminfo").value_or("");
  if (const auto kib = number_after(text, "MemTotal:")) machine_bytes_ = *kib * 1024;
  if (machine_bytes_ && cgroup_limit_ >= machine_bytes_) cgroup_limit_.reset();
}

std::optional<std::uint64_t> HostKillWatch::read_kill_count() const {
  return number_after(read_file(counter_file_).value_or(""), "oom_kill");
}

void HostKillWatch::add(Nanos time, const std::vector<ResidentProcess>& processes) {
  const Nanos before = std::exchange(last_reading_, time);
  // Linux counts a kill before it sends the signal, so the count is never behind `processes`.
  if (const std::optional<std::uint64_t> kills = read_kill_count()) {
    if (kills_ && *kills > *kills_ && !unmatched_kill_) unmatched_kill_ = before;
    kills_ = kills;
  }
  update_members(time, processes);
  if (unmatched_kill_) look_for_victim(time, *unmatched_kill_);
  std::erase_if(members_, [&](const auto& each) { return each.second.last_seen < time; });
  std::uint64_t job_bytes = 0;
  for (const ResidentProcess& process : processes) job_bytes += process.rss_bytes;
  look_at_limit(time, job_bytes);
}

void HostKillWatch::update_members(Nanos time, const std::vector<ResidentProcess>& processes) {
  for (const auto& [pid, name, bytes] : processes) {
    Member& member = members_[pid];
    member.name = name;
    member.last_seen = time;
    if (bytes >= member.recent_peak || time > member.recent_peak_time + longest_dying) {
      std::tie(member.recent_peak, member.recent_peak_time) = std::pair{bytes, time};
    }
    std::deque<Size>& sizes = member.sizes;
    if (sizes.empty() || time >= sizes.back().time + size_interval) sizes.push_back({time, bytes});
    while (sizes.front().time < time - growth_horizon) sizes.pop_front();
  }
}

void HostKillWatch::look_for_victim(Nanos time, Nanos killed) {
  const auto size_if_gone = [&](const auto& each) {
    return each.second.last_seen < time ? each.second.recent_peak : 0;
  };
  const auto victim = std::ranges::max_element(members_, {}, size_if_gone);
  std::uint64_t job_bytes = 0;
  std::uint64_t largest = 0;
  for (const auto& [pid, member] : members_) {
    job_bytes += member.recent_peak;
    largest = std::max(largest, member.recent_peak);
  }
  // A small helper may have ended by itself while the victim is still dying.
  if (victim == members_.end() || 2 * size_if_gone(*victim) < largest) {
    if (time > killed + longest_dying) unmatched_kill_.reset();
    return;
  }
  unmatched_kill_.reset();
  HostKill row = row_at(time);
  if (double(job_bytes) < least_share_of_a_victims_job * double(row.limit_bytes.value_or(0)))
    return;
  row.pid = static_cast<std::uint32_t>(victim->first);
  row.name = writer_.intern(victim->second.name);
  row.bytes = victim->second.recent_peak;
  // The machine may run out before the cgroup does.
  if (row.is_cgroup_limit && 2 * job_bytes < row.limit_bytes) row.limit_bytes.reset();
  writer_.append_row(row);
}

void HostKillWatch::look_at_limit(Nanos time, std::uint64_t job_bytes) {
  if (!cgroup_limit_ || 2 * job_bytes < *cgroup_limit_ || time < next_look_at_limit_) return;
  next_look_at_limit_ = time + second;
  const std::uint64_t used = read_cgroup_limits(root_).memory_used_bytes.value_or(0);
  if (double(used) < nearly_at_limit * double(*cgroup_limit_)) return;
  HostKill row = row_at(time);
  row.bytes = used;
  writer_.append_row(row);
}

HostKill HostKillWatch::row_at(Nanos time) const {
  HostKill row{.start = time,
               .processes = static_cast<std::uint32_t>(members_.size()),
               .limit_bytes = cgroup_limit_ ? cgroup_limit_ : machine_bytes_,
               .is_cgroup_limit = cgroup_limit_.has_value()};
  for (const auto& [pid, member] : members_) {
    const Size& first = member.sizes.front();
    if (member.recent_peak <= first.bytes + row.grown_bytes) continue;
    row.grown_pid = static_cast<std::uint32_t>(pid);
    row.grown_bytes = member.recent_peak - first.bytes;
    row.growth_time = member.recent_peak_time - first.time;
  }
  if (row.grown_pid != 0) row.grown_name = writer_.intern(members_.at(row.grown_pid).name);
  return row;
}

}  // namespace gpuwhy

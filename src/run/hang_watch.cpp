#include "run/hang_watch.hpp"

#include <csignal>

#include "monitor/host/process_stat.hpp"
#include "run/stacks/descendants.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy {
namespace {

constexpr Nanos hang_check_interval = 250 * millisecond;
constexpr Nanos hang_recheck_interval = 2 * second;
/// A Python handler of SIGTERM never runs while its thread hangs in native code.
constexpr Nanos time_to_terminate = 10 * second;
constexpr std::size_t most_members = 1 << 16;

}  // namespace

HangWatch::HangWatch(std::function<Nanos()> overdue_since, std::function<bool()> hangs,
                     std::optional<pid_t> job_to_end)
    : overdue_since_{std::move(overdue_since)},
      hangs_{std::move(hangs)},
      job_to_end_{job_to_end},
      thread_{[this](const std::stop_token& stop) { run(stop); }} {}

HangWatch::~HangWatch() {
  thread_ = {};
  // A shell in front of the job ends at once, while the job may still be saving its state.
  while (wire::now() < kill_at_ && signal_members(0)) {
    std::this_thread::sleep_for(std::chrono::nanoseconds{hang_check_interval});
  }
  signal_members(SIGKILL);
}

bool HangWatch::sleep(const std::stop_token& stop, Nanos time) {
  std::unique_lock lock{mutex_};
  stopped_.wait_for(lock, stop, std::chrono::nanoseconds{time}, [] { return false; });
  return !stop.stop_requested();
}

bool HangWatch::signal_members(int signal) const {
  bool is_any_left = false;
  for (const auto& [pid, started] : members_) {
    const std::optional<ProcessStat> stat = read_process_stat(pid);
    if (stat && stat->start_ticks == started && stat->state != 'Z')
      is_any_left |= ::kill(pid, signal) == 0;
  }
  return is_any_left;
}

void HangWatch::run(const std::stop_token& stop) {
  for (Nanos told = 0; sleep(stop, hang_check_interval);) {
    const Nanos since = overdue_since_();
    if (since == 0 || since == told) continue;
    if (!hangs_()) {
      sleep(stop, hang_recheck_interval);
      continue;
    }
    told = since;
    if (!job_to_end_) continue;
    std::vector<pid_t> members = descendants_of(*job_to_end_, {}, most_members);
    members.push_back(*job_to_end_);
    for (const pid_t pid : members) {
      if (const auto stat = read_process_stat(pid)) members_[pid] = stat->start_ticks;
    }
    kill_at_ = wire::now() + time_to_terminate;
    signal_members(SIGTERM);
    if (sleep(stop, time_to_terminate)) signal_members(SIGKILL);
    return;
  }
}

}  // namespace gpuwhy

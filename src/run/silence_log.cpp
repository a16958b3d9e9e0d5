#include "run/silence_log.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "monitor/host/kernel_text.hpp"
#include "monitor/host/process_stat.hpp"
#include "run/stacks/descendants.hpp"
#include "support/files.hpp"

namespace gpuwhy {
namespace {

constexpr Nanos least_hang_limit = 30 * second;
constexpr Nanos limit_per_longest_pause = 10;
/// The tracer reports ten times a second, so after this long its process was stopped.
constexpr Nanos longest_time_unheard = 3 * second;

constexpr std::size_t most_helpers = 1024;

Nanos cpu_time_of(const ProcessStat& stat) {
  return static_cast<Nanos>(stat.cpu_ticks) * (second / ::sysconf(_SC_CLK_TCK));
}

/// A notebook may be silent for days.
Nanos row_interval(Nanos length) { return length < 120 * second ? second : 3 * second; }

std::uint64_t io_bytes_of(std::int64_t pid) {
  const std::string text = read_file(fmt::format("/proc/{}/io", pid)).value_or("");
  std::uint64_t bytes = 0;
  // Only the last counts what is read through a mapped file.
  for (const char* key : {"rchar:", "wchar:", "read_bytes:"})
    bytes += number_after(text, key).value_or(0);
  return bytes;
}

}  // namespace

Nanos SilenceLog::limit() const {
  return hang_after_.value_or(std::max(least_hang_limit, limit_per_longest_pause * longest_pause_));
}

std::optional<Silence> SilenceLog::add(const wire::Progress& progress) {
  const Nanos now = std::max(progress.sent, last_heard_);
  const bool was_stopped = now - std::exchange(last_heard_, now) > longest_time_unheard;
  const std::uint64_t before = std::exchange(launches_, progress.launches);
  if (launches_ != before || was_stopped) {
    // Start-up says nothing of later pauses.
    if (before > 0 && !was_stopped) longest_pause_ = std::max(longest_pause_, now - last_launch_);
    last_launch_ = now;
    return std::exchange(last_row_, {}) ? std::optional{Silence{now}} : std::nullopt;
  }
  const Nanos length = now - last_launch_;
  if (now - last_row_.value_or(last_launch_) < row_interval(length)) return std::nullopt;
  const std::optional<ProcessStat> stat = read_process_stat(pid_);
  if (!stat) return std::nullopt;
  last_row_ = now;
  Silence row{
      .start = now,
      .length = length,
      .limit = limit(),
      .cpu = cpu_time_of(*stat),
      .core_wait = static_cast<Nanos>(read_core_wait(fmt::format("/proc/{}", pid_)).value_or(0)),
      .io_bytes = io_bytes_of(pid_),
      .in_cuda = progress.threads_in_cuda > 0,
      .has_launched = launches_ > 0};
  for (const pid_t helper : descendants_of(static_cast<pid_t>(pid_), traced_, most_helpers)) {
    row.helpers_cpu += cpu_time_of(read_process_stat(helper).value_or(ProcessStat{}));
    row.io_bytes += io_bytes_of(helper);
  }
  return row;
}

}  // namespace gpuwhy

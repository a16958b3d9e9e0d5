#include "run/core_waits.hpp"

#include <utility>

#include "model/events.hpp"
#include "monitor/host/process_stat.hpp"

namespace gpuwhy {

std::optional<std::uint64_t> CoreWaits::read(std::span<const pid_t> processes) {
  const std::map<pid_t, std::uint64_t> before = std::exchange(last_, {});
  std::uint64_t sum = 0;
  std::uint64_t count = 0;
  for (const pid_t process : processes) {
    const std::optional<std::uint64_t> wait =
        read_core_wait(root_ + "/proc/" + std::to_string(process));
    if (!wait) continue;
    last_[process] = *wait;
    const auto known = before.find(process);
    if (known == before.end() || known->second > *wait) continue;
    sum += *wait - known->second;
    ++count;
  }
  if (count > 0) total_ns_ = total_ns_.value_or(0) + sum / count;
  return total_ns_ ? std::optional{*total_ns_ / millisecond} : std::nullopt;
}

}  // namespace gpuwhy

#include "tracer/windows/step_log.hpp"

#include <utility>

#include "tracer/scramble.hpp"

namespace gpuwhy {

void StepLog::add_boundary(Nanos time, std::uint64_t launch) noexcept {
  const std::lock_guard lock{mutex_};
  const std::uint64_t opening = std::exchange(opening_launch_, launch);
  LoggedStep step{std::exchange(opened_, time), time, std::uint32_t(launch - opening), 1};
  // Threads may arrive out of order.
  if (opening == 0 || opening >= launch || step.length() <= 0) return;
  if (step.length() > slowest_.length()) std::swap(step, slowest_);
  if (step.steps == 0) return;
  step.steps = ++other_.steps;
  if (scrambled(launch) % step.steps == 0) other_ = step;
}

void StepLog::drop_open_step() {
  const std::lock_guard lock{mutex_};
  opening_launch_ = 0;
}

std::vector<LoggedStep> StepLog::harvest() {
  const std::lock_guard lock{mutex_};
  std::vector rows{std::exchange(slowest_, {}), std::exchange(other_, {})};
  std::erase_if(rows, [](const LoggedStep& row) { return row.steps == 0; });
  return rows;
}

}  // namespace gpuwhy

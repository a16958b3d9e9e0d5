#include "tracer/windows/step_log.hpp"

#include <bit>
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
  // The exponent and two more bits make four groups for each doubling.
  const std::uint64_t group = std::bit_cast<std::uint64_t>(double(step.length())) >> 50;
  LoggedStep& other = others_[group % others_.size()];
  step.steps = ++other.steps;
  if (scrambled(launch) % step.steps == 0) other = step;
}

void StepLog::drop_open_step() {
  const std::lock_guard lock{mutex_};
  opening_launch_ = 0;
}

std::vector<LoggedStep> StepLog::harvest() {
  const std::lock_guard lock{mutex_};
  std::vector<LoggedStep> rows;
  if (slowest_.steps > 0) rows.push_back(std::exchange(slowest_, {}));
  for (LoggedStep& other : others_) {
    if (other.steps > 0) rows.push_back(std::exchange(other, {}));
  }
  return rows;
}

}  // namespace gpuwhy

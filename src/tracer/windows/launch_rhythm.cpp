#include "tracer/windows/launch_rhythm.hpp"

#include <algorithm>

#include "tracer/scramble.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

/// A longer period is taken for an epoch if a shorter one runs on through it.
constexpr std::uint64_t longest_likely_step = 1 << 14;

bool are_alike(std::uint32_t one, std::uint32_t other) {
  const auto [shorter, longer] = std::minmax(one, other);
  return shorter != 0 && longer - shorter <= shorter / 10;
}

}  // namespace

std::uint64_t LaunchRhythm::add(std::uintptr_t what) {
  const std::uint64_t count = totals_.launches.fetch_add(1, relaxed) + 1;
  if (note(what, count)) end_step(wire::now(), count);
  return count;
}

void LaunchRhythm::add_buffered(std::span<const wire::LaunchBuffer::Call> launches) {
  std::uint64_t count = totals_.launches.fetch_add(launches.size(), relaxed);
  for (const auto& launch : launches) {
    if (note(launch.subject, ++count)) end_step(launch.time, count);
  }
}

bool LaunchRhythm::note(std::uintptr_t what, std::uint64_t count) {
  const auto now = static_cast<std::uint32_t>(count);
  Recurrence& seen = recurrences_[scrambled(what) % recurrences_.size()];
  const std::uint32_t last = seen.last.load(relaxed);
  const std::uint32_t distance = last == 0 ? 0 : now - last;
  if (!are_alike(distance, seen.distance.load(relaxed))) seen.regular_since.store(last, relaxed);
  seen.distance.store(distance, relaxed);
  seen.last.store(now, relaxed);
  seen.what.store(what, relaxed);
  return what == step_end_.load(relaxed) && is_timing_;
}

void LaunchRhythm::end_step(Nanos time, std::uint64_t count) {
  const std::lock_guard lock{steps_mutex_};
  time != 0 ? totals_.steps.add_boundary(time, count) : totals_.steps.drop_open_step();
}

bool LaunchRhythm::is_overdue(const Rhythm& rhythm) const {
  const std::uint32_t last = rhythm.kernel->last.load(relaxed);
  return (static_cast<std::uint32_t>(launches()) - last) / 2 > rhythm.distance;
}

LaunchRhythm::Rhythm LaunchRhythm::longest_rhythm() const {
  const auto longest = [this](std::uint64_t limit, std::uint64_t least_run) {
    Rhythm found;
    for (const Recurrence& seen : recurrences_) {
      const Rhythm own{&seen, seen.distance.load(relaxed)};
      if (own.distance <= found.distance || own.distance > limit) continue;
      const std::uint32_t run = seen.last.load(relaxed) - seen.regular_since.load(relaxed);
      if (run > own.distance && run >= least_run && !is_overdue(own)) found = own;
    }
    return found;
  };
  const Rhythm outer = longest(UINT32_MAX, 0);
  if (outer.distance <= longest_likely_step) return outer;
  const Rhythm inner = longest(longest_likely_step, outer.distance);
  return inner.distance != 0 ? inner : outer;
}

std::vector<LoggedStep> LaunchRhythm::harvest_steps() {
  // Each change of the kernel leaves a step untimed.
  if (const Rhythm now = longest_rhythm();
      now.distance != 0 && (!are_alike(now.distance, timed_.distance) || is_overdue(timed_))) {
    step_end_ = 0;
    end_step(0, 0);
    timed_ = now;
    step_end_ = now.kernel->what.load(relaxed);
  }
  const std::lock_guard lock{steps_mutex_};
  return totals_.steps.harvest();
}

void LaunchRhythm::set_timing(bool is_wanted) {
  is_timing_ = is_wanted;
  end_step(0, 0);
}

}  // namespace gpuwhy

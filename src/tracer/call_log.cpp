#include "tracer/call_log.hpp"

#include "tracer/guest.hpp"
#include "tracer/outbox.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t max_waiting_calls = (12 << 20) / sizeof(CallLog::TimedCall);

thread_local Nanos start_of_call = 0;

}  // namespace

void CallLog::enter() { start_of_call = wire::now(); }

void CallLog::leave(const TracedCalls::Call& function, Correlation correlation) {
  const HostCall row{.start = std::exchange(start_of_call, 0),
                     .end = wire::now(),
                     .correlation = correlation,
                     .thread = this_thread_id(),
                     .kind = function.kind};
  // It began before the window.
  if (row.start == 0) return;
  const std::lock_guard lock{mutex_};
  if (kept_.calls.size() == max_waiting_calls) return widen(kept_.lost, hole_for(row));
  kept_.calls.push_back({row, &function});
}

CallLog::Harvest CallLog::harvest() {
  const std::lock_guard lock{mutex_};
  return std::exchange(kept_, {});
}

}  // namespace gpuwhy

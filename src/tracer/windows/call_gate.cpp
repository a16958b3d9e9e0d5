#include "tracer/windows/call_gate.hpp"

#include <thread>

namespace gpuwhy {
namespace {

struct GateVisit {
  int holds = 0;
  int call_depth = 0;
  bool is_closer = false;
};
thread_local GateVisit gate_visit;

/// A switch takes a fraction of a millisecond, so yielding beats sleeping.
template <class Condition>
bool yield_until(std::chrono::nanoseconds timeout, const Condition& holds) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace

bool CallGate::hold(const std::function<bool()>& gives_up) {
  GateVisit& own = gate_visit;
  if (own.holds++ > 0) return true;
  // Only a switch that needs a lock of this thread's could take so long.
  constexpr std::chrono::seconds longest_switch{10};
  for (++inside_; closed_ && !own.is_closer; ++inside_) {
    --inside_;
    const auto has_given_up = [&] { return gives_up && gives_up(); };
    if (!yield_until(longest_switch, [&] { return !closed_ || has_given_up(); })) open();
    if (has_given_up()) return own.holds = 0, false;
  }
  return true;
}

void CallGate::release() {
  if (--gate_visit.holds == 0) --inside_;
}

bool CallGate::enter() { return gate_visit.call_depth++ == 0 && hold(); }

void CallGate::leave() {
  int& depth = gate_visit.call_depth;
  if (depth == 0) return;
  if (--depth == 0) release();
}

bool CallGate::in_call() { return gate_visit.call_depth > 0; }
bool CallGate::in_outermost_call() { return gate_visit.call_depth == 1; }
bool CallGate::is_closer() { return gate_visit.is_closer; }

bool CallGate::close(std::chrono::nanoseconds timeout) {
  closed_ = gate_visit.is_closer = true;
  const int own = gate_visit.holds > 0 ? 1 : 0;
  if (yield_until(timeout, [&] { return inside_ == own; })) return true;
  open();
  return false;
}

void CallGate::open() { closed_ = gate_visit.is_closer = false; }

}  // namespace gpuwhy

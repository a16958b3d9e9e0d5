#include "tracer/stacks/stack_sampler.hpp"

#include <unistd.h>
#include <unwind.h>

#include <algorithm>

#include "tracer/guest.hpp"
#include "tracer/scramble.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t max_native_depth = 48;

thread_local Correlation last_sampled_call = 0;

struct NativeStack {
  std::array<wire::Frame, max_native_depth> frames;
  std::size_t depth = 0;
};

_Unwind_Reason_Code add_native_frame(_Unwind_Context* context, void* data) {
  auto& stack = *static_cast<NativeStack*>(data);
  const std::uintptr_t return_address = _Unwind_GetIP(context);
  if (return_address == 0 || stack.depth == stack.frames.size()) return _URC_END_OF_STACK;
  stack.frames[stack.depth++] = {.address = return_address - 1};
  return _URC_NO_REASON;
}

}  // namespace

void StackSampler::start() {
  if (python_ == nullptr) return;
  python_->watch_this_thread();
  python_->wait_for_verdict();
}

void StackSampler::pause(bool paused) {
  paused_ = paused;
  if (python_ != nullptr) python_->set_between_windows(paused);
}

bool StackSampler::wants(CallKind kind) const {
  // The clock's samples find Python inside the calls that block.
  const bool blocks = kind == CallKind::sync || kind == CallKind::allocation;
  return kind == CallKind::launch || kind == CallKind::graph_launch ||
         kind == CallKind::async_copy || kind == CallKind::blocking_copy ||
         (blocks && python_ == nullptr);
}

void StackSampler::on_call(CallKind kind, std::uintptr_t what, Correlation correlation) {
  thread_local bool is_watched = false;
  if (python_ != nullptr) {
    if (!std::exchange(is_watched, true)) python_->watch_this_thread();
    python_->mark_call(correlation, true);
  }
  if (!wants(kind)) return;
  // A kernel that first runs between windows may be the one that faults.
  const bool is_launch = kind == CallKind::launch || kind == CallKind::graph_launch;
  if (paused_ && (!is_launch || tally_of(what).is_settled())) return;
  // One function serves all copies, so those need more samples.
  sample_some(what, correlation, kind == CallKind::launch && python_ != nullptr ? 2 : 16);
}

StackSampler::Tally& StackSampler::tally_of(std::uintptr_t what) {
  return tallies_[scrambled(what) % tallies_.size()];
}

bool StackSampler::has_sampled(Correlation correlation) { return last_sampled_call == correlation; }

void StackSampler::sample_some(std::uintptr_t what, Correlation correlation, std::uint64_t rate) {
  // The n-th call of a kind is sampled with a chance of `rate` / n: rare kernels are seen, and
  // frequent ones cost little.
  Tally& tally = tally_of(what);
  const std::uint64_t calls =
      tally.calls.fetch_add(1, std::memory_order_relaxed) + std::uint64_t{1};
  if (tally.sampled && scrambled(correlation) % calls >= rate) return;
  if (sample(correlation, budget_)) tally.sampled = true;
}

bool StackSampler::sample(Correlation correlation, Budget& budget) {
  if (stopped_ || (python_ != nullptr && !python_->is_sampled())) return false;
  if (has_sampled(correlation)) return true;
  const Nanos began = wire::now();
  if (budget.paid_until > began) return false;
  if (python_ == nullptr) sample_native(began, correlation);
  const bool is_sampled =
      python_ == nullptr || python_->sample_call(correlation, budget.longest_hold);
  if (is_sampled) last_sampled_call = correlation;
  // A thread that lost its core while held must not stop the sampling for long.
  const Nanos held = std::min(wire::now() - began, budget.longest_hold);
  budget.paid_until =
      std::max(budget.paid_until.load(), began - budget.credit * budget.time_per_hold) +
      held * budget.time_per_hold;
  return is_sampled;
}

void StackSampler::sample_native(Nanos began, Correlation correlation) {
  NativeStack stack;
  _Unwind_Backtrace(add_native_frame, &stack);
  const StackId id = log_.intern(std::span{stack.frames}.first(stack.depth));
  log_.add({began, wire::now(), id, correlation, this_thread_id(), 0, is_main_thread()});
}

}  // namespace gpuwhy

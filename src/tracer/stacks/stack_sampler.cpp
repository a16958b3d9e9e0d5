#include "tracer/stacks/stack_sampler.hpp"

#include <unistd.h>
#include <unwind.h>

#include <algorithm>

#include "model/call_kind.hpp"
#include "tracer/guest.hpp"
#include "tracer/operators/operator_hooks.hpp"
#include "tracer/scramble.hpp"

namespace gpuwhy {
namespace {

/// These parts of the credit are kept for launches that are more unlike those already sampled.
constexpr Nanos reserve_before_long_contexts = 5 * millisecond;
constexpr Nanos reserve_before_repeats = 15 * millisecond;
/// If `run` did not answer, it has no core. A scheduler's turn lasts a few milliseconds.
constexpr Nanos rest_after_no_answer = 10 * millisecond;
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
  return launches_kernels(kind) || kind == CallKind::async_copy ||
         kind == CallKind::blocking_copy || (blocks && python_ == nullptr);
}

void StackSampler::on_call(CallKind kind, std::uintptr_t what, std::uint64_t grid,
                           Correlation correlation) {
  thread_local bool is_watched = false;
  if (python_ != nullptr) {
    if (!std::exchange(is_watched, true)) python_->watch_this_thread();
    python_->mark_call(correlation, true);
  }
  if (!paused_ && sample_new_context(kind, what, grid, correlation)) return;
  if (!wants(kind)) return;
  // A kernel that first runs between windows may be the one that faults.
  if (paused_ && (!launches_kernels(kind) || tally_of(what).is_settled())) return;
  // One function serves all copies, so those need more samples.
  sample_some(what, correlation, kind == CallKind::launch && python_ != nullptr ? 2 : 16);
}

StackSampler::Tally& StackSampler::tally_of(std::uintptr_t what) {
  return tallies_[scrambled(what) % tallies_.size()];
}

bool StackSampler::has_sampled(Correlation correlation) { return last_sampled_call == correlation; }

bool StackSampler::sample_new_context(CallKind kind, std::uintptr_t what, std::uint64_t grid,
                                      Correlation correlation) {
  if (python_ == nullptr || !submits_work(kind)) return false;
  thread_local LaunchContexts::History history{};
  const auto unseen = contexts_.add(what, grid, kind == CallKind::launch, history);
  // A backward kernel gets the stack of its forward operator.
  if (!unseen || operator_hooks::is_in_node()) return false;
  const Nanos reserve = unseen->is_short_one_new ? 0 : reserve_before_long_contexts;
  if (sample_tallied(tally_of(what), correlation, reserve)) contexts_.mark_sampled(*unseen);
  return true;
}

void StackSampler::sample_some(std::uintptr_t what, Correlation correlation, std::uint64_t rate) {
  // The n-th call of a kind is sampled with a chance of `rate` / n: rare kernels are seen, and
  // frequent ones cost little.
  Tally& tally = tally_of(what);
  const std::uint64_t calls =
      tally.calls.fetch_add(1, std::memory_order_relaxed) + std::uint64_t{1};
  if (tally.sampled && scrambled(correlation) % calls >= rate) return;
  sample_tallied(tally, correlation, python_ != nullptr ? reserve_before_repeats : 0);
}

bool StackSampler::sample_tallied(Tally& tally, Correlation correlation, Nanos reserve) {
  if (tally.sampled) return sample(correlation, repeat_budget_, reserve);
  if (!sample(correlation, first_budget_)) return false;
  tally.sampled = true;
  return true;
}

bool StackSampler::sample(Correlation correlation, Budget& budget, Nanos reserve) {
  if (stopped_ || (python_ != nullptr && !python_->is_sampled())) return false;
  const bool has_failed = &budget == &failure_budget_;
  // `run` finishes other samples after the thread has gone on, which may now be too late.
  if (has_sampled(correlation) && !(has_failed && python_ != nullptr)) return true;
  const Nanos began = wire::now();
  if (budget.paid_until + reserve * budget.time_per_hold > began) return false;
  if (&budget == &repeat_budget_ && began < rest_until_) return false;
  if (python_ == nullptr) sample_native(began, correlation);
  const bool is_sampled =
      python_ == nullptr || python_->sample_call(correlation, budget.longest_hold, has_failed);
  if (is_sampled) last_sampled_call = correlation;
  if (!is_sampled) rest_until_ = began + rest_after_no_answer;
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

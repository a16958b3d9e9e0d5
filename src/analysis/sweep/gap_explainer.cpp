#include "analysis/sweep/gap_explainer.hpp"

namespace gpuwhy {
namespace {

/// The most that the GPU itself takes to start an operation that is already queued.
constexpr Nanos queue_latency = 50 * microsecond;
/// The host cannot run further ahead than the driver's queue is deep.
constexpr std::uint64_t queue_depth = 1024;
/// Host work this short after a wait would have been hidden without the wait.
constexpr Nanos turnaround_time = millisecond;
constexpr Nanos longest_reuse = second;

IdleCause copy_cause(const GpuOp& copy, CallKind call) {
  if (copy.pageable && copy.bytes >= bulk_copy_bytes) return IdleCause::pageable_copy;
  const bool is_readback = copy.direction == CopyDirection::device_to_host &&
                           (copy.pageable || copy.bytes < bulk_copy_bytes);
  return is_readback || call == CallKind::blocking_copy ? IdleCause::sync : IdleCause::launch;
}

IdleCause call_cause(CallMark call, const Gap& gap) {
  switch (call.kind) {
    case CallKind::async_copy:
    case CallKind::blocking_copy:
      if (call.correlation == gap.after.correlation) return copy_cause(gap.after, call.kind);
      if (call.correlation == gap.before.correlation) return copy_cause(gap.before, call.kind);
      return call.kind == CallKind::blocking_copy ? IdleCause::sync : IdleCause::launch;
    case CallKind::sync:
      // Frameworks end each copy from pageable memory with a sync.
      return copy_cause(gap.before, CallKind::blocking_copy);
    case CallKind::allocation:
      return IdleCause::allocation;
    case CallKind::compile:
      return IdleCause::startup;
    case CallKind::tracer:
      return IdleCause::tracer;
    default:
      return IdleCause::launch;
  }
}

bool blocks_on_gpu(IdleCause cause) {
  return cause == IdleCause::sync || cause == IdleCause::pageable_copy ||
         cause == IdleCause::allocation;
}

}  // namespace

[[gnu::flatten, gnu::noinline]] GapExplanation GapExplainer::explain(const Gap& gap,
                                                                     std::uint64_t op_number) {
  pieces_.clear();
  waited_in_this_gap_ = false;
  const bool within_graph = gap.after.in_graph && gap.after.process == gap.before.process &&
                            gap.after.correlation == gap.before.correlation;
  if (gap.launch == nullptr || gap.launch->time.end <= gap.time.start ||
      (within_graph && gap.time.length() <= queue_latency)) {
    explain_queued(gap);
    return {pieces_, true};
  }
  if (op_number - wait_.op_number > queue_depth) wait_.lead = 0;
  walk_calls(gap);
  if (waited_in_this_gap_) wait_.op_number = op_number;
  blame_the_wait(gap.time.length());
  return {pieces_, false};
}

void GapExplainer::explain_queued(const Gap& gap) {
  // A longer wait was for an event, another GPU or another process: the trace does not say which.
  const IdleCause cause =
      gap.time.length() <= queue_latency ? IdleCause::launch : IdleCause::unknown;
  BlameInterval blamed{.process = gap.after.process};
  if (gap.launch != nullptr) blamed = {gap.launch->time, gap.launch->thread, gap.after.process};
  add_piece(pieces_, cause, gap.time.length(), blamed);
}

void GapExplainer::walk_calls(const Gap& gap) {
  const Launch& launch = *gap.launch;
  const Interval host_time{gap.time.start, std::min(gap.time.end, launch.time.end)};
  Nanos free_since = -max_time;
  calls_.clear();
  const auto gather = [&](ThreadId thread) {
    const Track<CallMark>& track = host_.thread(gap.after.process, thread).calls;
    for (const auto& call : track.during(host_time)) {
      Call& added = calls_.emplace_back();
      added.time = call.time;
      added.mark = call.value;
      added.thread = thread;
    }
    if (const auto* last = track.before(gap.time.start)) {
      free_since = std::max(free_since, last->time.end);
    }
  };
  gather(launch.thread);
  // Work passes between threads, as from a forward to a backward pass.
  if (gap.thread_before && *gap.thread_before != launch.thread &&
      gap.before.process == gap.after.process) {
    gather(*gap.thread_before);
    std::erase_if(calls_, [&](const Call& call) {
      return call.thread != launch.thread && call.time.end > launch.time.start;
    });
    std::sort(calls_.begin(), calls_.end(),
              [](const Call& a, const Call& b) { return a.time.start < b.time.start; });
  }

  Nanos done = gap.time.start;
  const auto add_stretch = [&](Nanos end) {
    if (end <= done) return;
    stretches_.explain({free_since, end}, gap, pieces_);
    done = end;
  };
  for (const Call& call : calls_) {
    add_stretch(call.time.start);
    const Interval part = call.time.within({done, host_time.end});
    if (part.length() == 0) continue;
    add_call(call, part, gap);
    done = free_since = part.end;
  }
  add_stretch(std::min(launch.time.start, gap.time.end));
  // The rest is the launch on its way to the GPU.
  const Interval in_flight{done, gap.time.end};
  if (in_flight.length() > 0) {
    const bool is_prompt = in_flight.length() <= 4 * queue_latency;
    add_piece(pieces_,
              is_prompt ? call_cause({launch.kind, launch.correlation}, gap) : IdleCause::unknown,
              in_flight.length(), {launch.time, launch.thread, gap.after.process});
  }
}

void GapExplainer::add_call(const Call& call, Interval part, const Gap& gap) {
  IdleCause cause = call_cause(call.mark, gap);
  // A wait for an idle GPU ends at once, so this one is for another.
  if (call.mark.kind == CallKind::sync && part.length() > turnaround_time &&
      host_.catalog().gpus.size() > 1) {
    cause = IdleCause::unknown;
  }
  BlameInterval blamed{call.time, call.thread, gap.after.process};
  if (call.mark.releases_memory) last_release_ = blamed;
  // Memory is allocated again because it was freed, so the free is the line to change.
  if (cause == IdleCause::allocation && last_release_ &&
      call.time.start - last_release_->time.end < longest_reuse) {
    blamed = *last_release_;
  }
  add_piece(pieces_, cause, part.length(), blamed);
  if (!blocks_on_gpu(cause)) return;

  const Interval while_busy{std::max(call.time.start, wait_.counted_until), gap.time.start};
  // An allocation in mid-gap delays the next launch, but has not drained the queue.
  if (cause == IdleCause::allocation && while_busy.length() == 0) return;
  if (!waited_in_this_gap_ || while_busy.length() > 0) {
    wait_.cause = cause;
    wait_.blamed = blamed;
  }
  // An earlier lead would have ended at this wait.
  wait_.lead = while_busy.length() + (waited_in_this_gap_ ? wait_.lead : 0);
  wait_.counted_until = part.end;
  waited_in_this_gap_ = true;
}

void GapExplainer::blame_the_wait(Nanos gap_length) {
  if (!waited_in_this_gap_ && wait_.lead == 0) return;
  // A sync behind a slow loader is the loader's fault, and so is the empty queue after it.
  const IdlePiece& longest = gap_length > turnaround_time
                                 ? *std::ranges::max_element(pieces_, {}, &IdlePiece::length)
                                 : pieces_[0];
  const bool has_deeper_cause = longest.cause == IdleCause::input ||
                                longest.cause == IdleCause::other_rank ||
                                longest.cause == IdleCause::host_work;
  if (has_deeper_cause && longest.length > turnaround_time) {
    wait_.cause = longest.cause;
    wait_.blamed = longest.blamed;
  }

  Nanos all_moved = 0;
  for (IdlePiece& piece : pieces_) {
    const bool is_brief_work =
        piece.cause == IdleCause::host_work && piece.length <= turnaround_time;
    Nanos moved = 0;
    if (waited_in_this_gap_ &&
        (piece.cause == IdleCause::launch || piece.cause == IdleCause::sync)) {
      moved = piece.length;
    } else if (piece.cause == IdleCause::launch || is_brief_work) {
      moved = std::min(piece.length, wait_.lead);
    }
    if (moved == 0) continue;
    if (piece.cause != IdleCause::sync) wait_.lead -= std::min(moved, wait_.lead);
    piece.length -= moved;
    all_moved += moved;
  }
  if (all_moved > 0) add_piece(pieces_, wait_.cause, all_moved, wait_.blamed);
}

}  // namespace gpuwhy

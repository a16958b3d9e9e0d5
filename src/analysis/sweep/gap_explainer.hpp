#pragma once

#include <span>
#include <vector>

#include "analysis/sweep/stretch_reader.hpp"

namespace gpuwhy {

struct GapExplanation {
  std::span<const IdlePiece> pieces;  ///< They add up to the gap. Valid until the next gap.
  bool was_queued = false;            ///< The launch was done before the gap began.
};

/// Gives every nanosecond of one GPU's gaps a cause. See docs/idle-causes.md.
class GapExplainer {
 public:
  explicit GapExplainer(HostHistory& host) : host_{host}, stretches_{host} {}

  /// `op_number` counts the GPU's operations so far.
  GapExplanation explain(const Gap& gap, std::uint64_t op_number);
  const StretchReader& stretches() const { return stretches_; }

 private:
  /// The last time that the host blocked on the GPU. Had it not, it would have been `lead` further
  /// ahead, so that much of the launch overhead that follows is this wait's fault.
  struct Wait {
    IdleCause cause = IdleCause::sync;
    BlameInterval blamed;
    Nanos lead = 0;
    Nanos counted_until = -max_time;
    std::uint64_t op_number = 0;
  };

  struct Call {
    Interval time;
    CallMark mark;
    ThreadId thread;
  };

  void explain_queued(const Gap& gap);
  void walk_calls(const Gap& gap);
  void add_call(const Call& call, Interval part, const Gap& gap);
  void blame_the_wait(Nanos gap_length);

  HostHistory& host_;
  StretchReader stretches_;
  std::vector<IdlePiece> pieces_;
  std::vector<Call> calls_;
  Wait wait_;
  std::optional<BlameInterval> last_release_;
  bool waited_in_this_gap_ = false;
};

}  // namespace gpuwhy

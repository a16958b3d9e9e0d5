#pragma once

#include <map>

#include "analysis/sweep/busy_time.hpp"
#include "analysis/sweep/gap_explainer.hpp"

namespace gpuwhy {

struct ExplainedGap {
  Interval time;
  const GapExplanation& explanation;
  bool is_startup = false;
  bool is_counted = false;

  /// What the report charges the piece to.
  IdleCause cause_of(const IdlePiece& piece) const {
    return is_startup && piece.cause != IdleCause::tracer ? IdleCause::startup : piece.cause;
  }

  ByCause<Nanos> by_cause() const {
    ByCause<Nanos> lengths;
    for (const IdlePiece& piece : explanation.pieces) lengths[cause_of(piece)] += piece.length;
    return lengths;
  }
};

/// Is shown what the sweep makes of one GPU, in order of time.
class SweepWatcher {
 public:
  virtual ~SweepWatcher() = default;

  virtual void see_op(const GpuOp& op, BusyTime::Layer layer) = 0;
  virtual void see_gap(const ExplainedGap& gap, HostHistory& host) = 0;
  /// A gap beside a hole or a suspension. What of it was traced has this cause.
  virtual void see_unexplained_gap(Interval time, IdleCause cause) = 0;
  /// Only after start-up. `exposed` is the time in which nothing more useful ran.
  virtual void see_cost(CostKind /*kind*/, const GpuOp& /*op*/, Nanos /*exposed*/) {}
};

using SweepWatchers = std::map<GpuId, SweepWatcher*>;

}  // namespace gpuwhy

#pragma once

#include "analysis/lanes.hpp"
#include "analysis/segment/loops.hpp"
#include "model/interval.hpp"

namespace gpuwhy {

struct Work {
  double ops = 0;
  double kernels = 0;
  double launches = 0;  ///< A graph's nodes are one launch.
  double graph_launches = 0;
  double conditional_nodes = 0;
  double op_ns = 0;
  double kernel_ns = 0;
  double updates = 0;  ///< How often an optimizer's kernels began after a backward pass.

  void add(const Work& other) {
    ops += other.ops;
    kernels += other.kernels;
    launches += other.launches;
    graph_launches += other.graph_launches;
    conditional_nodes += other.conditional_nodes;
    op_ns += other.op_ns;
    kernel_ns += other.kernel_ns;
    updates += other.updates;
  }
};

/// A part of one lane's time: a step, a run of like steps in a very long job, or what lies between.
struct Segment {
  Interval time;
  Nanos work_end = 0;  ///< Of its last operation.
  Work work;
  double steps = 0;          ///< A fraction for a cut step, and an estimate between trace windows.
  std::uint64_t starts = 0;  ///< Steps that were seen to begin in it.
  /// How many segments like it ran between trace windows, and how many it stands for in all. A
  /// weight of 0 leaves it out of the figures on the whole run.
  double untraced = 0;
  double weight = 1;
  /// Its time without tracing, as a share of its own, and the same with the stalls between trace
  /// windows. Absent where that was not measured.
  std::optional<float> pace;
  float untraced_pace = 1;
  /// Between trace windows: the share of the host's stalls there in which the GPU had no work.
  float exposed_stalls = 0;
  std::uint32_t window = 0;  ///< The number of pauses in tracing before it.
  LoopId loop = no_loop;
  ProcessId process = 0;
  Piece::Kind kind = Piece::plain;
  bool is_between_windows = false;
  bool is_startup = false;     ///< Of its own process.
  bool is_timed = false;       ///< A step after warm-up whose start and end are known.
  bool is_rare_stall = false;  ///< It says nothing of the steps between trace windows.
  bool is_suspended = false;
  bool is_evaluation = false;  ///< By its stacks, in a lane that trains too.

  bool is_whole_step() const { return kind == Piece::step || kind == Piece::last_step; }
  double ns() const { return double(time.length()); }
  double idle_ns() const { return ns() - work.op_ns; }
  double step_ns() const { return ns() / steps; }
  /// What tracing added to it and to the segments that it stands for.
  double tracing_ns() const { return weight * ns() * (1 - pace.value_or(1)); }

  /// Takes in the segment that follows it.
  void extend(const Segment& next) {
    time.end = next.time.end;
    work_end = std::max(work_end, next.work_end);
    work.add(next.work);
  }
};

}  // namespace gpuwhy

#pragma once

#include "analysis/host/blame.hpp"
#include "analysis/profile/subject.hpp"

namespace gpuwhy {

/// The time that went to one idle cause or kind of operation, and to which stacks.
struct Cost {
  double ns = 0;       ///< For operations, while nothing more useful ran.
  double once_ns = 0;  ///< The part in gaps that are far longer than any other.
  double count = 0;    ///< Of operations, or of gaps that are mostly this cause's.
  double bytes = 0;
  double checked_bytes = 0;    ///< Of uploads that the tracer sampled,
  double unchanged_bytes = 0;  ///< of those that repeated the last one,
  double returned_bytes = 0;   ///< and of those that a download had brought.
  double steps = 0;            ///< Of the loop that has nearly all of this time, if one does.
  Blame blame;
  double largest_ns = 0;  ///< These three: of the kernel with the most time.
  std::string largest_name;
  LaunchShape largest_shape;

  double recurring_ns() const { return std::max(0.0, ns - once_ns); }
  void merge(const Cost& other);
};

/// Where the time after start-up went. Trace windows count for the time between them too. Profiles
/// of phases, GPUs and files add up.
struct Profile {
  double ns = 0;
  double steps = 0;
  double ops = 0;
  double kernels = 0;
  double graph_ops = 0;
  double queue_latency_ns = 0;  ///< Of the `launch` idle time, between operations that were queued.
  double all_communication_ns = 0;
  double late_ranks_ns = 0;  ///< Of that, what steps took beyond the one that took least.
  double all_faults_ns = 0;
  ByCause<Cost> idle;
  std::array<Cost, cost_kinds> busy;

  Cost& operator[](CostKind kind) { return busy[static_cast<std::size_t>(kind)]; }
  const Cost& operator[](CostKind kind) const { return busy[static_cast<std::size_t>(kind)]; }

  /// Of the kinds from `first` to `last`.
  double busy_ns(CostKind first = CostKind::compute, CostKind last = CostKind::page_fault) const;
  double compute_ns() const { return busy_ns(CostKind::compute, CostKind::small_grid); }
  double communication_ns() const {
    return busy_ns(CostKind::communication, CostKind::point_to_point);
  }
  double share(double part_ns) const { return ns > 0 ? part_ns / ns : 0; }

  void merge(const Profile& other);

  /// The same shares of the traced part of `total`.
  TimeSplit split(Nanos total, Nanos untraced) const;
};

}  // namespace gpuwhy

#pragma once

#include <string>

#include "model/report.hpp"

namespace gpuwhy {

/// Time that went to one kind of operation, and to which line.
struct Cost {
  Nanos exposed = 0;  ///< While nothing more useful ran.
  std::uint64_t count = 0;
  double bytes = 0;
  Place place;
  std::string largest_name;  ///< Of kernels, the one with the most time.
  LaunchShape largest_shape;

  void merge(const Cost& other);
};

/// What findings need to know of the steady state: of one GPU, or summed over several.
struct SteadyState {
  TimeSplit time;
  ByCause<Place> places;
  ByCause<std::uint64_t> gap_counts;
  std::uint64_t steps = 0;
  std::uint64_t ops = 0;
  std::uint64_t kernels = 0;
  std::uint64_t graph_ops = 0;
  /// The part of the `launch` idle time that lay between operations that were already queued.
  Nanos queue_latency = 0;
  /// Busy time that would gain nothing from being shorter, since the host was the slower side.
  Nanos hidden_by_host = 0;
  /// The `allocation` idle time, without what a few gaps took longer than any other.
  Nanos recurring_allocation = 0;
  Nanos all_communication = 0;
  Cost communication;
  Cost pinned_transfers;
  Cost pageable_transfers;
  Cost plain_matrix_math;
  Cost small_grids;
  /// The time of `small_grids` if each had filled the GPU.
  Nanos small_grids_if_wide = 0;

  void merge(const SteadyState& other);

  double share(Nanos part) const { return time.share(part); }
  double idle_share(IdleCause cause) const { return time.share(time.idle[cause]); }
};

}  // namespace gpuwhy

#include "analysis/steady_state.hpp"

namespace gpuwhy {

void Cost::merge(const Cost& other) {
  if (other.exposed > exposed) {
    place = other.place;
    largest_name = other.largest_name;
    largest_shape = other.largest_shape;
  }
  exposed += other.exposed;
  count += other.count;
  bytes += other.bytes;
}

void SteadyState::merge(const SteadyState& other) {
  for (const IdleCauseName& name : idle_causes) {
    const IdleCause cause = name.cause;
    if (other.time.idle[cause] > time.idle[cause]) places[cause] = other.places[cause];
    gap_counts[cause] += other.gap_counts[cause];
  }
  time += other.time;
  steps += other.steps;
  ops += other.ops;
  kernels += other.kernels;
  graph_ops += other.graph_ops;
  queue_latency += other.queue_latency;
  hidden_by_host += other.hidden_by_host;
  recurring_allocation += other.recurring_allocation;
  all_communication += other.all_communication;
  communication.merge(other.communication);
  pinned_transfers.merge(other.pinned_transfers);
  pageable_transfers.merge(other.pageable_transfers);
  plain_matrix_math.merge(other.plain_matrix_math);
  small_grids.merge(other.small_grids);
  small_grids_if_wide += other.small_grids_if_wide;
}

}  // namespace gpuwhy

#include "analysis/profile/profile.hpp"

#include <cmath>

namespace gpuwhy {

void Cost::merge(const Cost& other) {
  if (other.largest_ns > largest_ns) {
    std::tie(largest_ns, largest_name, largest_shape) =
        std::tie(other.largest_ns, other.largest_name, other.largest_shape);
  }
  for (const auto sum :
       {&Cost::ns, &Cost::once_ns, &Cost::count, &Cost::bytes, &Cost::checked_bytes,
        &Cost::unchanged_bytes, &Cost::returned_bytes, &Cost::steps}) {
    this->*sum += other.*sum;
  }
  blame.merge(other.blame);
}

double Profile::busy_ns(CostKind first, CostKind last) const {
  double sum = 0;
  for (const Cost* cost = &(*this)[first]; cost <= &(*this)[last]; ++cost) sum += cost->ns;
  return sum;
}

void Profile::merge(const Profile& other) {
  for (const auto sum :
       {&Profile::ns, &Profile::steps, &Profile::ops, &Profile::kernels, &Profile::graph_ops,
        &Profile::queue_latency_ns, &Profile::all_communication_ns, &Profile::late_ranks_ns,
        &Profile::all_faults_ns}) {
    this->*sum += other.*sum;
  }
  for (const IdleCauseName& name : idle_causes) idle[name.cause].merge(other.idle[name.cause]);
  for (std::size_t kind = 0; kind < cost_kinds; ++kind) busy[kind].merge(other.busy[kind]);
}

TimeSplit Profile::split(Nanos total, Nanos untraced) const {
  TimeSplit time{.total = total, .untraced = ns > 0 ? untraced : total};
  // Rounding the running sum keeps the parts from drifting off the total.
  double sum = 0;
  Nanos given = 0;
  const auto next = [&](double part_ns) {
    sum += std::max(0.0, part_ns);
    const Nanos reached =
        std::min<Nanos>(time.traced(), std::llround(share(sum) * double(time.traced())));
    return reached - std::exchange(given, reached);
  };
  time.compute = next(compute_ns());
  time.communication = next(communication_ns());
  time.copy = next(busy_ns(CostKind::device_copy));
  for (const IdleCauseName& name : idle_causes) time.idle[name.cause] = next(idle[name.cause].ns);
  time.idle[IdleCause::unknown] += time.traced() - given;
  return time;
}

}  // namespace gpuwhy

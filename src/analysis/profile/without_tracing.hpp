#pragma once

#include "analysis/profile/profile.hpp"

namespace gpuwhy {

/// The profile of the same work in `excess_ns` less, and with kernels that take `kernel_excess_ns`
/// less. The time comes from where tracing costs the most.
inline Profile without_tracing(Profile profile, double excess_ns, double kernel_excess_ns) {
  kernel_excess_ns = std::min(kernel_excess_ns, profile[CostKind::compute].ns);
  profile[CostKind::compute].ns -= kernel_excess_ns;
  profile.idle[IdleCause::launch].ns += kernel_excess_ns;
  profile.queue_latency_ns += kernel_excess_ns;
  const auto take = [&](std::initializer_list<Cost*> costs) {
    double all = 0;
    for (const Cost* cost : costs) all += cost->recurring_ns();
    const double share = all > 0 ? std::min(1.0, excess_ns / all) : 0;
    for (Cost* cost : costs) cost->ns -= share * cost->recurring_ns();
    profile.ns -= share * all;
    excess_ns -= share * all;
    return 1 - share;
  };
  ByCause<Cost>& idle = profile.idle;
  take({&idle[IdleCause::tracer]});
  profile.queue_latency_ns *= take({&idle[IdleCause::launch], &idle[IdleCause::sync]});
  take({&idle[IdleCause::host_work], &idle[IdleCause::input], &idle[IdleCause::allocation]});
  // The rest was a wait for a rank that tracing slowed more.
  take({&idle[IdleCause::other_rank]});
  take({&profile[CostKind::communication], &profile[CostKind::point_to_point]});
  return profile;
}

}  // namespace gpuwhy

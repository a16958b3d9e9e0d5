#include "analysis/sweep/launch_sites.hpp"

namespace gpuwhy {

OpSymbol symbol_of(const GpuOp& op) {
  if (op.kind == OpKind::kernel) return op.name;
  return OpSymbol{1} << 32 | static_cast<OpSymbol>(op.direction) << 2 | OpSymbol{op.pageable} << 1 |
         OpSymbol{op.bytes >= bulk_copy_bytes};
}

[[gnu::flatten]] void LaunchSites::add(const GpuOp& op, const Launch& launch, bool is_counted) {
  Sites& sites = sites_[symbol_of(op)];
  // Set-up launches the same operations from other lines, so it counts only where nothing else
  // does.
  const double weight = static_cast<double>(op.end - op.start + 1) * (is_counted ? 1 : 1e-6);
  ++sites.launches_since_sample;
  if (launch.stack != 0) {
    // A kernel of both passes is better named by its forward line than by `loss.backward()`.
    const double own_thread = launch.from_main_thread ? 1 : 0.01;
    sites.blame.add_stack(launch.stack, weight * own_thread * sites.launches_since_sample);
    sites.launches_since_sample = 0;
  }
  if (launch.innermost != 0) sites.blame.add_range(launch.innermost, weight);
}

void LaunchSites::blame(const std::unordered_map<OpSymbol, double>& costs, Blame& blame) const {
  for (const auto& [symbol, cost] : costs) {
    const auto sites = sites_.all().find(symbol);
    if (sites != sites_.all().end()) blame.add(sites->second.blame, cost);
  }
}

}  // namespace gpuwhy

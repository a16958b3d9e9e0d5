#pragma once

#include "analysis/profile/profile.hpp"
#include "analysis/sweep/busy_time.hpp"
#include "analysis/sweep/launch_sites.hpp"

namespace gpuwhy {

/// The profile of one loop, or of one step, while it is being added up.
struct Tally {
  Profile profile;
  std::array<double, BusyTime::layers> layer_ns{};
  /// The operations of each kind, and those that each cause delayed. Their launch sites are known
  /// only at the end.
  std::array<std::unordered_map<OpSymbol, double>, cost_kinds> ops;
  ByCause<std::unordered_map<OpSymbol, double>> delayed;
  Blame code;  ///< From where its operations are launched.

  /// `next` is the operation that ended the gap.
  void add_idle(const IdlePiece& piece, double weight, const GpuOp& next, HostHistory& host) {
    Cost& cost = profile.idle[piece.cause];
    const double ns = weight * double(piece.length);
    cost.ns += ns;
    if (piece.blamed.time.length() > 0) cost.blame.add(piece.blamed, ns, host);
    // Native code is sampled only inside calls, so other time goes to the launch that it delayed.
    const bool is_outside_calls =
        piece.cause == IdleCause::host_work || piece.cause == IdleCause::input;
    if (is_outside_calls && !host.has_timed_samples(next.process)) {
      delayed[piece.cause][symbol_of(next)] += ns;
    }
  }

  /// `blamed` is the operation whose launch site is to blame.
  void add_op(const GpuOp& op, CostKind kind, double weight, Nanos exposed, const GpuOp& blamed,
              const Catalog& catalog) {
    profile.ops += weight;
    profile.kernels += op.kind == OpKind::kernel ? weight : 0;
    profile.graph_ops += op.in_graph ? weight : 0;
    Cost& cost = profile[kind];
    cost.ns += weight * double(exposed);
    cost.count += weight;
    if (kind == CostKind::compute || BusyTime::layer_of(kind) == BusyTime::device_copy) {
      if (kind != CostKind::page_fault) return;
    }
    cost.bytes += weight * double(op.bytes);
    const double ns = ops[std::size_t(kind)][symbol_of(blamed)] +=
        weight * double(op.end - op.start);
    if (ns <= cost.largest_ns) return;
    std::tie(cost.largest_ns, cost.largest_name, cost.largest_shape) =
        std::tie(ns, catalog.names[blamed.name], blamed.shape);
  }

  void merge(const Tally& other) {
    profile.merge(other.profile);
    code.merge(other.code);
    std::ranges::transform(layer_ns, other.layer_ns, layer_ns.begin(), std::plus{});
    const auto add_all = [](auto& sums, const auto& parts) {
      for (std::size_t i = 0; i < sums.size(); ++i) {
        for (const auto& [symbol, ns] : parts[i]) sums[i][symbol] += ns;
      }
    };
    add_all(ops, other.ops);
    add_all(delayed.values, other.delayed.values);
  }

  Profile finish(const LaunchSites& sites, const Catalog& catalog) const {
    Profile done = profile;
    // An operation that starts later may still hide an earlier one, so the layers have the last
    // word.
    std::array<double, BusyTime::layers> sums{};
    const auto layer = [](std::size_t kind) { return BusyTime::layer_of(CostKind(kind)); };
    for (std::size_t kind = 0; kind < cost_kinds; ++kind) sums[layer(kind)] += done.busy[kind].ns;
    double unknown_ns = done.ns;
    for (std::size_t kind = 0; kind < cost_kinds; ++kind) {
      Cost& cost = done.busy[kind];
      const double is_first = kind == 0 || layer(kind - 1) < layer(kind);
      cost.ns =
          layer_ns[layer(kind)] * (sums[layer(kind)] > 0 ? cost.ns / sums[layer(kind)] : is_first);
      unknown_ns -= cost.ns;
      sites.blame(ops[kind], cost.blame);
    }
    for (const IdleCauseName& name : idle_causes) {
      Cost& cost = done.idle[name.cause];
      unknown_ns -= cost.ns;
      if (!cost.blame.empty()) continue;
      sites.blame(delayed[name.cause], cost.blame);
      cost.blame.drop_native_lines(catalog);
    }
    // What ended a gap beside a hole may be among the missing records.
    if (unknown_ns >= 1) done.idle[IdleCause::unknown].ns += unknown_ns;
    return done;
  }
};

}  // namespace gpuwhy

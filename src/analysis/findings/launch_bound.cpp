#include <fmt/format.h>

#include "analysis/findings/findings.hpp"
#include "analysis/findings/gain.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// A wait or two can stay outside a graph. Many are spread through the step, and rule one out.
bool has_waits_throughout(const SteadyState& steady) {
  constexpr std::uint64_t many_gaps_a_step = 16;
  return steady.steps > 0 && steady.idle_share(IdleCause::sync) >= 0.02 &&
         steady.gap_counts[IdleCause::sync] >= many_gaps_a_step * steady.steps;
}

}  // namespace

std::optional<Finding> find_launch_bound(const Summary& run) {
  const SteadyState& steady = run.steady;
  if (is_stragglers(run, IdleCause::launch) || steady.ops == 0) return std::nullopt;
  // Even a graph leaves a little time between its nodes.
  constexpr Nanos graph_node_gap = microsecond;
  const Nanos late = steady.time.idle[IdleCause::launch] - steady.queue_latency;
  const Nanos left = graph_node_gap * static_cast<Nanos>(steady.ops - steady.graph_ops);
  const double least = 0.85 * steady.share(late - std::max<Nanos>(0, left - steady.queue_latency));
  const double launches = steady.idle_share(IdleCause::launch);
  // A graph also takes in the bits of host work and the waits between its launches.
  const double around =
      steady.idle_share(IdleCause::host_work) + steady.idle_share(IdleCause::sync);
  const double most =
      launches + steady.idle_share(IdleCause::tracer) + std::min(launches / 10, around);

  std::string fix =
      "Capture the loop's body in a CUDA graph, fuse kernels, or give each more work.";
  if (steady.graph_ops * 2 > steady.ops) {
    fix = "Put more work into each CUDA graph, or give each kernel more work.";
  } else if (run.runs_python) {
    fix =
        "Compile the step (torch.compile(mode=\"reduce-overhead\"), jax.jit), capture it in a "
        "CUDA graph, or use a larger batch.";
  }
  std::string evidence = fmt::format("Idle {}, between {} of {} each.", time_lost(steady, late),
                                     how_often(steady, steady.ops, "operation"),
                                     format_seconds(to_seconds(steady.time.busy()) / steady.ops));
  if (has_waits_throughout(steady)) {
    const std::string& where = steady.places[IdleCause::sync].where;
    evidence += fmt::format(" Waits for results{} add {}.", where.empty() ? "" : " at " + where,
                            time_lost(steady, steady.time.idle[IdleCause::sync]));
    fix = "First read those results in one piece, since a graph cannot hold a wait. " + fix;
  }
  return Finding{"launch-bound",
                 "The CPU cannot launch work fast enough",
                 steady.places[IdleCause::launch],
                 evidence,
                 fix,
                 speedup_from_saving(least, most, Likely::most)};
}

}  // namespace gpuwhy

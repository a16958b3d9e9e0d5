#include <fmt/format.h>

#include "analysis/findings/advice.hpp"
#include "analysis/findings/diagnosis.hpp"
#include "analysis/findings/limits.hpp"
#include "support/units.hpp"

namespace gpuwhy {

namespace {

/// All launches between two waits become one, and its operations start `gap` apart.
void capture_graphs(Graph& job, Nanos gap) {
  bool begins_graph = true;
  std::size_t edge = 0;
  for (Node& node : job.nodes) {
    const bool is_call = node.role == Node::call && node.cause == IdleCause::launch;
    if (node.is_host(IdleCause::launch) && !(is_call && std::exchange(begins_graph, false)))
      node.length = 0;
    begins_graph |= node.role == Node::wait && node.blocks;
    for (; edge < node.last_edge; ++edge) {
      if (job.edges[edge].kind == Edge::gpu && !node.in_graph)
        job.edges[edge].delay = std::min(job.edges[edge].delay, float(gap));
    }
  }
}

}  // namespace

std::optional<Diagnosis> find_launch_bound(const Summary& run) {
  const Profile& profile = run.profile;
  if (is_stragglers(run, IdleCause::launch) || profile.ops == 0) return std::nullopt;
  const Cost& launches = profile.idle[IdleCause::launch];
  const Cost& waits = profile.idle[IdleCause::sync];
  const double late_ns = launches.recurring_ns() - profile.queue_latency_ns;
  Finding finding{"launch-bound", "The CPU cannot launch work fast enough",
                  forward_place(run, launches), "",
                  "Capture the loop's body in a CUDA graph, fuse kernels, or give each more work."};
  const bool lacks_memory = lacks_gpu_memory(run);
  if (lacks_memory) finding.fix = "Capture the loop's body in a CUDA graph, or fuse kernels.";
  if (profile.graph_ops * 2 > profile.ops) {
    finding.fix = lacks_memory
                      ? "Put more work into each CUDA graph."
                      : "Put more work into each CUDA graph, or give each kernel more work.";
  } else {
    advise(run, launches, finding);
  }
  finding.evidence =
      fmt::format("Idle {}, between {} of {} each.", time_lost(profile, launches, late_ns),
                  how_often(launches, profile.ops, "operation"),
                  format_seconds(profile.busy_ns() / second / profile.ops));
  // A wait or two can stay outside a graph. Many are spread through the step, and rule one out.
  constexpr double many_gaps_a_step = 16;
  bool are_waits_there = false;
  if (waits.steps > 0 && profile.share(waits.ns) >= 0.02 &&
      waits.count >= many_gaps_a_step * waits.steps) {
    const std::string where = run.place_of(waits).where;
    // A line that calls a framework holds the whole step, so it must wait by itself.
    const auto is_own = [&](StackId stack) { return run.code.catalog().stacks[stack].users_own; };
    are_waits_there = where == finding.place.where && waits.blame.share(is_own) > 0.5;
    finding.evidence +=
        fmt::format(" Waits for results{} add {}.", where.empty() ? "" : " at " + where,
                    time_lost(profile, waits, waits.ns));
    finding.fix.insert(0,
                       "First read those results in one piece, since a graph cannot hold a wait. ");
  }
  // Joining the micro-batches, which is the first advice, leaves the launches of one.
  const bool joins_batches = finding.setting && !lacks_memory && !needs_micro_batches(run);
  const GpuSummary* lead = run.lead();
  const double joined = joins_batches && lead != nullptr && lead->steps
                            ? double(lead->steps->micro_batches.value_or(1))
                            : 1;
  Diagnosis found{
      std::move(finding),
      {IdleCause::launch},
      // Even a graph leaves a microsecond between its nodes.
      profile.share(std::min(
          late_ns, launches.recurring_ns() - microsecond * (profile.ops - profile.graph_ops))),
      [=](Graph& job) {
        // The host's other work may come once in a step, as the optimizer's does.
        const double other_ns = job.scale(1, IdleCause::host_work);
        if (joined > 1) job.run_in_background(std::lerp(other_ns, job.replay(), 1 / joined));
        capture_graphs(job, microsecond);
      },
      // One graph of the whole step also takes in its waits and its bits of host work.
      [](Graph& job) {
        job.drop_waits(IdleCause::sync);
        job.scale(0, [](const Node& node) {
          return node.is_host(IdleCause::host_work) && node.length < millisecond;
        });
        capture_graphs(job, 0);
      }};
  // The late launches are then those of the loop that reads the results.
  if (are_waits_there) found.follows = "host-sync";
  return found;
}

}  // namespace gpuwhy

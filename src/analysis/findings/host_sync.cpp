#include <fmt/format.h>

#include "analysis/findings/advice.hpp"
#include "analysis/findings/diagnosis.hpp"
#include "analysis/findings/limits.hpp"

namespace gpuwhy {

namespace {

/// Values that are read in one piece need no copy of their own. A loop that reads one after every
/// few operations becomes one launch, as a vectorised one does.
void read_in_one_piece(Graph& job) {
  constexpr int most_ops_for_a_value = 8;
  std::vector<double*> launching;
  int ops = 0;
  for (Node& node : job.nodes) {
    ops += node.role == Node::op;
    if (node.is_host(IdleCause::launch)) launching.push_back(&node.length);
    if (node.role != Node::wait || node.cause != IdleCause::sync) continue;
    for (double* length : launching) *length *= ops > most_ops_for_a_value;
    launching.clear();
    ops = 0;
  }
  job.drop_waits(IdleCause::sync);
  job.remove([](const Node& node) { return node.kind == CostKind::small_readback; });
}

}  // namespace

std::optional<Diagnosis> find_host_sync(const Summary& run) {
  if (is_stragglers(run, IdleCause::sync)) return std::nullopt;
  const Cost& waits = run.profile.idle[IdleCause::sync];
  Diagnosis found{
      {"host-sync", "The GPU runs dry while the CPU waits for results", run.place_of(waits),
       fmt::format("Idle {}, in {} around waits for results.",
                   time_lost(run.profile, waits, waits.recurring_ns()),
                   how_often(waits, waits.count, "gap")),
       run.runs_python
           ? "Keep values on the GPU, and read them once, after the loop or every few steps."
           : "Queue more work between waits: drop the synchronize, or read results "
             "with cudaMemcpyAsync into pinned memory and check them later."},
      {IdleCause::sync},
      run.profile.share(waits.recurring_ns()),
      [](Graph& job) { job.drop_waits(IdleCause::sync); },
      read_in_one_piece};
  advise(run, waits, found.finding);
  if (run.runs_python && !found.finding.setting && lacks_gpu_memory(run))
    found.finding.fix += " Memory is short, so keep only a running sum, without its gradients.";
  return found;
}

}  // namespace gpuwhy

#include "analysis/findings/transfers.hpp"

#include "analysis/findings/limits.hpp"

namespace gpuwhy {

bool copies_are_of(const Summary& run, Activity activity) {
  return run.profile[CostKind::pageable_transfer].blame.share(
             [&](StackId stack) { return run.activities[stack] == activity; }) > 0.8;
}

void add_repeated_uploads(const Summary& run, CostKind kind, Diagnosis& found) {
  const Cost& copies = run.profile[kind];
  const double repeated = copies.unchanged_bytes + copies.returned_bytes;
  if (repeated <= 0.9 * copies.checked_bytes) return;
  const bool is_round_trip = copies.returned_bytes > copies.unchanged_bytes;
  found.finding.evidence += is_round_trip ? " The uploads bring back what was just downloaded."
                                          : " The uploads hold the same bytes each time.";
  // The data may have been moved off the GPU to make room.
  if (lacks_gpu_memory(run)) return;
  found.finding.fix =
      "Leave that data on the GPU, for the larger gain. If it has to move: " + found.finding.fix;
  found.most = [=, rest = found.most](Graph& job) {
    job.remove(
        [&](const Node& node) { return node.kind == kind && (node.is_upload || is_round_trip); });
    rest(job);
  };
}

}  // namespace gpuwhy

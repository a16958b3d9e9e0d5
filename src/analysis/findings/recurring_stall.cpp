#include "analysis/findings/recurring_stall.hpp"

#include <fmt/format.h>

#include "analysis/findings/advice.hpp"
#include "support/units.hpp"

namespace gpuwhy {

std::optional<Diagnosis> diagnose_stalls(const Summary& run, IdleCause cause, const Cost& cost,
                                         Finding finding, std::string_view what, double left) {
  const double count = run.stall_counts[cause];
  const double share = run.profile.share(cost.ns);
  if (count == 0 || is_stragglers(run, cause)) return std::nullopt;
  // The profile and the counts are sums over GPUs.
  double gpus = 0;
  for (const GpuSummary& gpu : run.gpus) gpus += gpu.report.trace ? double(gpu.weight) : 0;
  const std::string each = format_seconds(cost.ns / count / second);
  advise(run, cost, finding);
  if (count < 1.5 * gpus) {
    if (cost.ns / count < second || share < least_share_of_single_stall) return std::nullopt;
    finding.title += ", once";
    finding.evidence =
        fmt::format("One {} of {} ({} of the time).", what, each, format_percent(share));
    return Diagnosis{std::move(finding), {cause}, share};
  }
  const auto steps = std::llround(run.profile.steps / gpus);
  finding.evidence = fmt::format("Idle {} of the time, in {}s.", format_percent(share), what);
  if (std::isfinite(count)) {
    finding.evidence =
        fmt::format("Idle {} of the time, in {} of {} each{}.", format_percent(share),
                    format_count(std::llround(count / gpus), what), each,
                    steps > 0 ? ", over " + format_count(steps, "step") : "");
  }
  return Diagnosis{std::move(finding),
                   {cause},
                   share,
                   [=](Graph& job) { job.scale(left, cause); },
                   [=](Graph& job) { job.scale(0, cause); }};
}

}  // namespace gpuwhy

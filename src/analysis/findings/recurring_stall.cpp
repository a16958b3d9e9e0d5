#include "analysis/findings/recurring_stall.hpp"

#include <fmt/format.h>

#include "analysis/findings/advice.hpp"
#include "analysis/findings/transfers.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// On one GPU. Those of evaluations are not what a setting counts.
double counted_steps(const Summary& run, double gpus) {
  const GpuSummary* lead = run.lead();
  if (run.evaluations.count == 0 || lead == nullptr || !lead->steps)
    return run.profile.steps / gpus;
  return double(run.extrapolation.value_or(Extrapolation{}).steps.value_or(lead->steps->count));
}

/// The stalls that stay are as long as before. Shorter ones would hide behind queued work.
void keep_share_of_stalls(Graph& job, double left, const auto& is_part) {
  const double stalled_ns = job.replay();
  job.scale(0, is_part);
  job.run_in_background(std::lerp(job.replay(), stalled_ns, left));
}

}  // namespace

std::optional<Diagnosis> diagnose_stalls(const Summary& run, IdleCause cause, const Cost& cost,
                                         Finding finding, std::string_view what, double left) {
  const double count = run.stall_counts[cause];
  const double share = run.profile.share(cost.ns);
  if (count == 0 || is_stragglers(run, cause)) return std::nullopt;
  // The profile and the counts are sums over GPUs.
  double gpus = 0;
  for (const GpuSummary& gpu : run.gpus) gpus += gpu.report.trace ? double(gpu.weight) : 0;
  const std::string each = format_seconds(cost.ns / count / second);
  const bool is_single = count < 1.5 * gpus;
  const double times_rarer = std::max(left > 0 ? 1 / left : 0, times_rarer_for(share, least_loss));
  advise(run, cost, finding, {.times_rarer = is_single ? 0 : times_rarer});
  if (is_single) {
    if (cost.ns / count < second || share < least_share_of_single_stall) return std::nullopt;
    finding.title += ", once";
    finding.evidence =
        fmt::format("One {} of {} ({} of the time).", what, each, format_percent(share));
    return Diagnosis{std::move(finding), {cause}, share};
  }
  const auto steps = std::llround(counted_steps(run, gpus));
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
                   [=](Graph& job) {
                     keep_share_of_stalls(job, left,
                                          [=](auto& node) { return node.is_host(cause); });
                   },
                   [=](Graph& job) { job.scale(0, cause); }};
}

std::optional<Diagnosis> diagnose_with_copies(const Summary& run, IdleCause cause,
                                              Activity activity, const Finding& finding,
                                              std::string_view what) {
  Cost cost = run.profile.idle[cause];
  const bool has_copies = copies_are_of(run, activity);
  if (has_copies) {
    cost.ns +=
        run.profile[CostKind::pageable_transfer].ns + run.profile.idle[IdleCause::pageable_copy].ns;
  }
  constexpr double left = 0.1;
  std::optional<Diagnosis> found = diagnose_stalls(run, cause, cost, finding, what, left);
  if (!found || !found->least) return found;
  const auto is_part = [=](const Node& node) {
    return node.is_host(cause) || (has_copies && node.kind == CostKind::pageable_transfer);
  };
  found->least = [=](Graph& job) { keep_share_of_stalls(job, left, is_part); };
  // Its first copy also waited for the queue to drain.
  found->most = [=](Graph& job) {
    job.remove(is_part);
    warm_launches(job);
  };
  return found;
}

}  // namespace gpuwhy

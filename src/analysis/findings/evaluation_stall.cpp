#include <fmt/format.h>

#include "analysis/findings/advice.hpp"
#include "analysis/findings/diagnosis.hpp"
#include "support/units.hpp"

namespace gpuwhy {

/// An evaluation keeps its own causes and findings. This one is about how often it comes.
std::optional<Diagnosis> find_evaluation_stall(const Summary& run) {
  // One pass an epoch over a fifth of the data takes no more, and is what a user wants.
  constexpr double least_share = 0.2;
  const EvaluationTime& all = run.evaluations;
  if (all.count < 2 || all.share < least_share || all.share >= 1) return std::nullopt;
  Finding finding{"evaluation-stall", "Evaluations hold training up", run.place_of(all.blame),
                  fmt::format("Evaluations take {} of the time.", format_percent(all.share)),
                  "Evaluate less often, or on fewer examples."};
  if (std::isfinite(all.count)) {
    finding.evidence = fmt::format(
        "{} of {} each take {} of the time.", format_count(std::llround(all.count), "evaluation"),
        format_seconds(all.ns / all.count / second), format_percent(all.share));
  }
  constexpr double least_left = 0.25;
  advise(run, {.blame = all.blame}, finding,
         {.times_rarer = std::max(1 / least_left, times_rarer_for(all.share, least_share / 2))});
  // A quarter of them stay, and at least the longest. No replay is needed: the rest runs as it did.
  const double left = std::max(least_left, all.longest_share);
  finding.speedup = Speedup{1 / (1 - (1 - left) * all.share), 1 / (1 - all.share)};
  return Diagnosis{std::move(finding), {}, all.share};
}

}  // namespace gpuwhy

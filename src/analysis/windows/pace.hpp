#pragma once

#include "analysis/segment/plan.hpp"

namespace gpuwhy {

/// The time between two trace windows, and what the same launches took within them.
struct PaceSample {
  double ns = 0;
  double traced_ns = 0;
  double steps = 0;  ///< Operations, where nothing repeats.
  bool is_in_one_loop = false;
  std::optional<double> host_ratio;  ///< Stands in for the ratio of the two times.

  double stalled_ns = 0;  ///< Measured by itself, and not part of `ns`.

  /// Of `ns`, what evaluations took, and the share of the launches that was not theirs.
  double evaluation_ns = 0;
  double own_launches = 1;
  bool lacks_evaluations = false;  ///< Their time and launches have been taken out altogether.

  double ratio() const {
    return host_ratio.value_or((ns - evaluation_ns) / (own_launches * traced_ns));
  }
};

/// No window follows the last pause to show when its work ended, so the host's clock must do.
void time_on_host(PaceSample& stretch, std::span<const Pause> pauses, Nanos gpu_start);

/// Gives the plan's segments their pace without tracing, if enough ran between windows to tell.
/// That of a job that waits for requests says nothing of what tracing costs.
void set_pace(const EventSource& source, const Survey& survey, Plan& plan,
              const std::vector<PaceSample>& stretches);

}  // namespace gpuwhy

#pragma once

#include "model/report.hpp"

namespace gpuwhy {

/// The last stretch of a running job.
struct RecentJob {
  std::optional<Report> report;  ///< Absent if no operation was traced in it.
  bool worked = true;            ///< Also between two trace windows.
  Nanos window = 0;
  Nanos silence = 0;  ///< Traced time in the window since the job's last operation ended.

  /// The silence, if it is no pause between steps. A report ends with the last step, and would show
  /// a job that has stopped at its old speed.
  Nanos stall() const {
    const double step_s = report && report->steps ? report->steps->p95_s : 0;
    return !worked || to_seconds(silence) > std::max(1.0, 2 * step_s) ? silence : 0;
  }
};

}  // namespace gpuwhy

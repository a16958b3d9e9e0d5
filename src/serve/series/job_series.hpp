#pragma once

#include "model/report.hpp"
#include "serve/series/page.hpp"

namespace gpuwhy {

/// The last stretch of a running job.
struct RecentJob {
  Report report;       ///< On the last window that held any work.
  bool worked = true;  ///< False if that window is not the newest.
  Nanos window = 0;
  Nanos silence = 0;  ///< Traced time in the window since the job's last operation ended.
};

void add_job_series(Page& page, const RecentJob& job);

}  // namespace gpuwhy

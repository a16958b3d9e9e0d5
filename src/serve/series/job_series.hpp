#pragma once

#include "model/recent_job.hpp"
#include "serve/series/page.hpp"

namespace gpuwhy {

void add_job_series(Page& page, const RecentJob& job);

}  // namespace gpuwhy

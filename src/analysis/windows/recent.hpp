#pragma once

#include "model/report.hpp"

namespace gpuwhy {

/// For the report on a running job's last seconds, which may hold a single window of tracing. Makes
/// the GPUs' steady splits stand for all of `working`, without the slowdown by tracing, so that a
/// stall after it gets its true weight.
void spread_over(Nanos working, Report& report);

}  // namespace gpuwhy

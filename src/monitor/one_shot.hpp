#pragma once

#include "gpuwhy/metrics_options.hpp"
#include "model/samples.hpp"

namespace gpuwhy {

/// One sample of the host and of each GPU, for a process that then exits. `with_activity` waits an
/// interval, or GPM's shortest window if that is longer, for what needs two samples.
MachineSample sample_machine(const MetricsOptions& options, bool with_activity);

}  // namespace gpuwhy

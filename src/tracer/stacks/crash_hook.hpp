#pragma once

#include "tracer/shared/sampling_page.hpp"

namespace gpuwhy {

/// Has `run` read the stack of a thread that crashes, which then dies as it would have. Signals
/// that the job handles or ignores are left alone.
void report_crashes(wire::SamplingPage& page);

}  // namespace gpuwhy

#pragma once

#include "analysis/summary.hpp"

namespace gpuwhy {

/// Idle time around allocations that recur.
Nanos churn_time(const SteadyState& steady);

// On a GPU that is nearly full, allocators flush their caches to make room. Churn is then a
// symptom, so `memory-pressure` takes its gain and `allocation-churn` stays silent.

const GpuReport* nearly_full_gpu(const Summary& run);
Speedup speedup_without_allocations(const SteadyState& steady);

}  // namespace gpuwhy

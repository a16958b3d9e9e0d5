#pragma once

#include "analysis/findings/diagnosis.hpp"

namespace gpuwhy {

// On a GPU that is nearly full, allocators flush their caches to make room. Churn is then a
// symptom, so `memory-pressure` takes its gain and `allocation-churn` stays silent.

const GpuReport* nearly_full_gpu(const Summary& run);
Diagnosis diagnose_allocations(const Summary& run);
std::optional<Diagnosis> find_memory_growth(const Summary& run);

}  // namespace gpuwhy

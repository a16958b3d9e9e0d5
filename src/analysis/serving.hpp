#pragma once

#include "analysis/sweep/sweep.hpp"

namespace gpuwhy {

/// The load and latency of a job that waits for requests. `profile` is that of the GPU.
std::optional<Serving> find_serving(const PlannedFile& file, GpuId gpu, const Profile& profile);

}  // namespace gpuwhy

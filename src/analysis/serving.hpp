#pragma once

#include "analysis/sweep/sweep.hpp"

namespace gpuwhy {

/// The load and latency of a job that waits for requests.
inline std::optional<Serving> find_serving(const PlannedFile& /*file*/, GpuId /*gpu*/,
                                           const SweptGpu& /*swept*/) {
  return std::nullopt;
}

}  // namespace gpuwhy

#pragma once

#include <cuda.h>
#include <pthread.h>

#include "tracer/failures/launch_ring.hpp"
#include "tracer/scramble.hpp"

namespace gpuwhy {

/// Each context has its own default streams, under the same handles.
inline LaunchRing::Stream stream_in_context(CUstream stream, CUcontext context) {
  const auto owner = reinterpret_cast<std::uintptr_t>(context);
  if (stream == CU_STREAM_PER_THREAD) [[unlikely]]
    return {owner, ~owner ^ scrambled(::pthread_self()) << 16};
  // Even odds make the compiler choose without a branch.
  const bool is_legacy = __builtin_expect_with_probability(stream == CU_STREAM_LEGACY, true, 0.5);
  return {owner, is_legacy ? ~owner : reinterpret_cast<std::uintptr_t>(stream)};
}

}  // namespace gpuwhy

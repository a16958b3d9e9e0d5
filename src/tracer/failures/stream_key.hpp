#pragma once

#include <cuda.h>
#include <pthread.h>

#include "tracer/failures/launch_ring.hpp"
#include "tracer/scramble.hpp"

namespace gpuwhy {

/// Each context has its own default streams, under the same handles.
inline LaunchRing::Stream stream_in_context(CUstream stream, CUcontext context) {
  const auto owner = reinterpret_cast<std::uintptr_t>(context);
  if (stream == CU_STREAM_LEGACY) return {owner, ~owner};
  if (stream == CU_STREAM_PER_THREAD) return {owner, ~owner ^ scrambled(::pthread_self()) << 16};
  return {owner, reinterpret_cast<std::uintptr_t>(stream)};
}

}  // namespace gpuwhy

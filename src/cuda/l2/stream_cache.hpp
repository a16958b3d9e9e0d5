#pragma once

#include <cstddef>
#include <optional>

#include "cuda/context.hpp"
#include "gpuwhy/access_policy.hpp"
#include "gpuwhy/stream_ref.hpp"
#include "vendor/cuda_l2_api.hpp"

namespace gpuwhy {

const CudaL2Api& l2_api();

/// The stream's own context; for a default stream, the thread's.
CUcontext context_of(StreamRef stream);

/// Throws InputError for a problem.
void refuse(const std::optional<L2Problem>& problem);

/// The L2 cache as one stream sees it. The stream's context is current for as long as this lives.
class StreamCache {
 public:
  explicit StreamCache(StreamRef stream) : StreamCache{stream, context_of(stream)} {}
  StreamCache(StreamRef stream, CUcontext context);
  StreamCache(const StreamCache&) = delete;
  StreamCache& operator=(const StreamCache&) = delete;
  ~StreamCache();

  CUcontext context() const { return context_; }
  L2Limits limits() const;
  bool is_capturing() const;

  /// The allocation that holds `pointer`: empty if none does, absent if the driver cannot tell.
  std::optional<MemoryRange> allocation_at(const void* pointer) const;

  AccessPolicyWindow window() const;
  void set_window(const AccessPolicyWindow& window) const;

  std::size_t set_aside() const;

  /// The driver may round the request, or ignore it. Returns what it granted.
  std::size_t request_set_aside(std::size_t bytes) const;

  void synchronize() const;
  void reset_lines() const;

 private:
  CUstream stream_;
  CUcontext context_;
  ContextScope current_;
  CUstreamCaptureMode capture_mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace gpuwhy

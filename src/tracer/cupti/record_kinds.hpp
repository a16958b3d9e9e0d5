#pragma once

#include "tracer/cupti/activity_buffers.hpp"
#include "tracer/cupti/correlation_map.hpp"
#include "tracer/cupti/optional_records.hpp"
#include "tracer/cupti/traced_calls.hpp"
#include "vendor/cuda_driver.hpp"
#include "vendor/cupti.hpp"

namespace gpuwhy {

/// Turns CUPTI's records on and off. Each function returns the first failure.
struct RecordKinds {
  /// The call whose record shows that CUPTI's records still come to us.
  static constexpr CUpti_CallbackId probe_call = CUPTI_DRIVER_TRACE_CBID_cuDriverGetVersion;

  const Cupti& cupti;
  const CudaDriver& driver;
  const TracedCalls& driver_calls;
  CUpti_BuffersCallbackRequestFunc lend_buffer;
  CUpti_BuffersCallbackCompleteFunc take_buffer_back;
  ActivityBuffers& buffers;
  OptionalRecords& optional;
  CorrelationMap& correlations;

  /// Has CUPTI's buffers come to us, with the rare records that stay on between windows.
  CUptiResult claim() const;
  CUptiResult release() const;

  /// Only if CUPTI holds a buffer: until it has had one, a flush can hang.
  void flush(bool is_forced) const;

  /// GPU operations. Safe only while no thread is inside a traced call.
  CUptiResult switch_work(bool on) const;

  /// Only while the work is on. Once granted, the kind is switched with it.
  CUptiResult add(OptionalKind kind) const;
};

}  // namespace gpuwhy
